"""Turn the wheel that a back end made into one that works on other machines, and has accurate tags."""

from __future__ import annotations

import hashlib
import os
import re
import zipfile
from collections import defaultdict
from pathlib import Path

from ... import KitError
from ...cpu import this_cpu
from ...description import WORK, Description, tool
from ...driver import DRIVER_LIBRARY
from ...packaging.deb.depends import linkage
from ...packaging.stage import STAGE, entries, is_linked_elf
from ...process import check
from . import metadata
from .archive import Unpacked
from .libraries import Provider, nvidia_provider
from .options import options_of
from .torch_abi import site_packages, torch_use

_TREE, _PLAIN, _REPAIRED = (WORK / f"wheel-{name}" for name in ("tree", "plain", "repaired"))
_LIBRARIES = Path("/usr/lib64")  # the build root has the toolkit's and the dependencies' here


def wheel_tool(name: str) -> str:
    return f"{os.environ['KIT_WHEEL_TOOLS']}/{name}"


def finish(built: Path, description: Description) -> None:
    options, wheel = options_of(description), Unpacked(built, _TREE)
    providers: dict[str, Provider] = {}
    if _binaries(wheel):
        _tag(wheel, options["python"])
        for binary in _binaries(wheel):
            check([tool("OBJCOPY", "objcopy"), "--strip-unneeded", binary])
        _drop_copies(wheel)
        _link_own_libraries(wheel)
        wheel, providers = _repair(wheel, description)
        for binary in _binaries(wheel):
            _set_run_path(binary, wheel, providers)
    metadata.complete(wheel, description, providers.values(), torch_use(_binaries(wheel)) if options["torch"] else None)
    print("Wrote:", wheel.pack(STAGE / "runtime").name, flush=True)


def _binaries(wheel: Unpacked) -> list[Path]:
    return list(filter(is_linked_elf, entries(wheel.root)))


def _is_module(binary: Path) -> bool:
    return b"\0PyInit_" in binary.read_bytes()


def _tag(wheel: Unpacked, python: str) -> None:
    """Correct the wheel's tag. A back end that only copies binaries into the wheel tags it as pure Python."""
    abi, binaries = "cp" + python.replace(".", ""), _binaries(wheel)
    own = abi.removesuffix("t")
    tags = [tag.rpartition("-")[0] for tag in wheel.values("WHEEL", "Tag")]
    modules = [binary.name for binary in binaries if _is_module(binary)]
    is_limited = "-abi3" in tags[0] or all(".abi3." in name for name in modules)
    # Without the GIL there is no stable ABI.
    if any(".cpython-" in binary.name for binary in binaries) or (modules and (abi != own or not is_limited)):
        tags = [f"{own}-{abi}"]
    elif modules and tags[0].endswith("-none"):
        tags = [f"{own}-abi3"]
    wheel.replace("WHEEL", "Tag", [f"{tag}-linux_{this_cpu()}" for tag in dict.fromkeys(tags)])
    wheel.replace("WHEEL", "Root-Is-Purelib", ["false"])


def _drop_copies(wheel: Unpacked) -> None:
    """Remove duplicate libraries. Wheels have no links, so libx.so, libx.so.1 and libx.so.1.2 arrive as three copies.

    The one named like the soname stays. Each other becomes an empty library that depends on it, which also works for
    `dlopen`. A wheel with CMake or pkg-config files keeps its copies, since the linker would not accept an empty one.
    """
    if any(path.suffix == ".pc" or path.name.lower().endswith("config.cmake") for path in entries(wheel.root)):
        return
    alike = defaultdict(list)
    for binary in _binaries(wheel):
        if not _is_module(binary):
            alike[binary.parent, hashlib.sha256(binary.read_bytes()).digest()].append(binary)
    for copies in alike.values():
        soname = linkage(copies[0]).soname
        if kept := next((copy for copy in copies if copy.name == soname), None):
            for copy in filter(kept.__ne__, copies):
                link = ["-shared", "-nostdlib", "-s", "-Wl,--no-as-needed,-z,noexecstack,--build-id=none", kept]
                check([tool("CC", "gcc"), *link, "-o", copy])


def _link_own_libraries(wheel: Unpacked) -> None:
    """Point each binary at the wheel's own libraries. Otherwise auditwheel would copy in duplicates from the build."""
    binaries = _binaries(wheel)
    names = {binary.name for binary in binaries}
    by_soname = {linkage(binary).soname: binary.name for binary in binaries}
    for binary in binaries:
        for needed in set(linkage(binary).needed) - names:
            # It may be needed by its path in the build, or by a soname that no file of the wheel has.
            if file := Path(needed).name if Path(needed).name in names else by_soname.get(needed):
                check([wheel_tool("patchelf"), "--replace-needed", needed, file, binary])
        _set_run_path(binary, wheel, {}, keep_others=True)


def _repair(wheel: Unpacked, description: Description) -> tuple[Unpacked, dict[str, Provider]]:
    """Have auditwheel check the binaries, and copy in the libraries that neither Linux nor another package has."""
    options, binaries = options_of(description), _binaries(wheel)
    needed = {name for binary in binaries for name in linkage(binary).needed}
    outside = sorted(needed - {binary.name for binary in binaries})
    found = {name: nvidia_provider(name, (_LIBRARIES / name).resolve().name, description.cuda) for name in outside}
    providers = {name: provider for name, provider in found.items() if provider}
    if options["torch"]:
        torch = site_packages() / "torch/lib"
        providers |= {name: Provider("torch", "torch/lib") for name in outside if (torch / name).exists()}
    left = [name for name in outside if name in providers or re.match(DRIVER_LIBRARY, name)]
    platform = f"{options['platform']}_{this_cpu()}"
    command = [wheel_tool("python"), "-I", "-m", "auditwheel", "repair", "--plat", platform, "--only-plat", "-z", "0"]
    command += [f"--exclude={name}" for name in left]
    search = {"PATH": f"{wheel_tool('')}:{os.environ['PATH']}", "AUDITWHEEL_LD_LIBRARY_PATH": str(_LIBRARIES)}
    plain = wheel.pack(_PLAIN, zipfile.ZIP_STORED)
    for old in _REPAIRED.glob("*.whl"):
        old.unlink()
    try:
        check([*command, "--wheel-dir", _REPAIRED, plain], env={**os.environ, **search})
    except KitError:
        raise KitError(f"auditwheel does not accept the wheel for {platform}") from None
    return Unpacked(next(_REPAIRED.glob("*.whl")), _TREE), providers


def _set_run_path(binary: Path, wheel: Unpacked, providers: dict[str, Provider], keep_others: bool = False) -> None:
    """Set a binary's run path to the wheel's own libraries and to those of other packages.

    Directories of the build are dropped. With `keep_others` they are moved last, so that auditwheel finds what it must
    copy.
    """
    found = linkage(binary)
    # Of two libraries with one name, the one beside the binary counts, and else the first.
    candidates = sorted(_binaries(wheel), key=lambda path: path.parent != binary.parent)
    own = {path.name: wheel.installed(path).parent for path in reversed(candidates)}
    places = [own[name] for name in found.needed if name in own]
    places += [wheel.root / providers[name].directory for name in found.needed if name in providers]
    before = list(filter(None, found.run_path.split(":")))
    kept = [entry for entry in before if re.match(r"\$\{?ORIGIN", entry)]
    led = [f"$ORIGIN/{os.path.relpath(place, wheel.installed(binary).parent)}".removesuffix("/.") for place in places]
    if (new := ":".join(dict.fromkeys([*kept, *led, *before * keep_others]))) != found.run_path:
        check([wheel_tool("patchelf"), "--remove-rpath", binary])  # this also clears the old text
        if new:
            check([wheel_tool("patchelf"), "--force-rpath", "--set-rpath", new, binary])

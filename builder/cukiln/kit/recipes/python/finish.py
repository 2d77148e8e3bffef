"""Turn the wheel that a back end made into one that works on other machines, and says truly where."""

from __future__ import annotations

import os
import re
import zipfile
from pathlib import Path

from ... import KitError
from ...description import WORK, Description, tool
from ...driver import DRIVER_LIBRARY
from ...packaging.deb.depends import linkage
from ...packaging.stage import STAGE, entries, is_linked_elf
from ...process import check
from .archive import Unpacked
from .libraries import Provider, nvidia_provider

_TREE, _PLAIN, _REPAIRED = (WORK / f"wheel-{name}" for name in ("tree", "plain", "repaired"))


def wheel_tool(name: str) -> str:
    return f"{os.environ['KIT_WHEEL_TOOLS']}/{name}"


def finish(built: Path, description: Description) -> None:
    options, wheel = description.options, Unpacked(built, _TREE)
    providers: dict[str, Provider] = {}
    if binaries := _binaries(wheel):
        _tag(wheel, binaries, options["python"])
        for binary in binaries:
            check([tool("OBJCOPY", "objcopy"), "--strip-unneeded", binary])
        wheel, providers = _repair(wheel, binaries, description)
        for binary in _binaries(wheel):
            _set_run_path(binary, wheel, providers)
    # torch brings NVIDIA's libraries in the versions that it wants.
    torch = [f"torch=={'.'.join(options['torch'].split('.')[:2])}.*"] if options["torch"] else []
    needs = torch or sorted({provider.requirement for provider in providers.values()})
    declared = wheel.values("METADATA", "Requires-Dist")
    wheel.replace("METADATA", "Requires-Dist", list(dict.fromkeys([*declared, *needs, *options["requires"]])))
    wheel.replace("WHEEL", "Build", [re.sub(r"\W", ".", options["release"])] * (options["release"] != "1"))
    wheel.set_version(f"{wheel.values('METADATA', 'Version')[0].partition('+')[0]}+{options['local_version']}")
    print("Wrote:", wheel.pack(STAGE / "runtime").name, flush=True)


def _binaries(wheel: Unpacked) -> list[Path]:
    return list(filter(is_linked_elf, entries(wheel.root)))


def _tag(wheel: Unpacked, binaries: list[Path], python: str) -> None:
    """A back end that only copies binaries into the wheel takes it for pure Python."""
    own = "cp" + python.replace(".", "")
    tags = [tag.rpartition("-")[0] for tag in wheel.values("WHEEL", "Tag")]
    is_module = any(b"\0PyInit_" in binary.read_bytes() and ".abi3." not in binary.name for binary in binaries)
    if any(".cpython-" in binary.name for binary in binaries) or (is_module and "-abi3" not in tags[0]):
        tags = [f"{own}-{own}"]
    elif any(".abi3." in binary.name for binary in binaries) and tags[0].endswith("-none"):
        tags = [f"{own}-abi3"]
    wheel.replace("WHEEL", "Tag", [f"{tag}-linux_x86_64" for tag in dict.fromkeys(tags)])
    wheel.replace("WHEEL", "Root-Is-Purelib", ["false"])


def _repair(wheel: Unpacked, binaries: list[Path], description: Description) -> tuple[Unpacked, dict[str, Provider]]:
    """Have auditwheel check the binaries, and copy in the libraries that neither Linux nor another package has."""
    needed = {name for binary in binaries for name in linkage(binary).needed}
    outside = sorted(needed - {binary.name for binary in binaries})
    providers = {name: provider for name in outside if (provider := nvidia_provider(name, description.cuda))}
    if description.options["torch"]:
        torch = Path(os.environ["PYTHONPATH"], "torch/lib")
        providers |= {name: Provider("torch", "torch/lib") for name in outside if (torch / name).exists()}
    left = [name for name in outside if name in providers or re.match(DRIVER_LIBRARY, name)]
    platform = f"{description.options['platform']}_x86_64"
    command = [wheel_tool("python"), "-I", "-m", "auditwheel", "repair", "--plat", platform, "--only-plat", "-z", "0"]
    command += [f"--exclude={name}" for name in left]
    search = {"PATH": f"{wheel_tool('')}:{os.environ['PATH']}", "AUDITWHEEL_LD_LIBRARY_PATH": "/usr/lib64"}
    plain = wheel.pack(_PLAIN, zipfile.ZIP_STORED)
    for old in _REPAIRED.glob("*.whl"):
        old.unlink()
    try:
        check([*command, "--wheel-dir", _REPAIRED, plain], env={**os.environ, **search})
    except KitError:
        raise KitError(f"auditwheel does not accept the wheel for {platform}") from None
    return Unpacked(next(_REPAIRED.glob("*.whl")), _TREE), providers


def _set_run_path(binary: Path, wheel: Unpacked, providers: dict[str, Provider]) -> None:
    """Lead the loader to the wheel's own libraries and to those of other packages, and nowhere else."""
    found = linkage(binary)
    own = {path.name: path.parent for path in reversed(_binaries(wheel))}
    places = [own[name] for name in found.needed if name in own]
    places += [wheel.root / providers[name].directory for name in found.needed if name in providers]
    kept = [entry for entry in found.run_path.split(":") if re.match(r"\$\{?ORIGIN", entry)]
    led = [f"$ORIGIN/{os.path.relpath(place, binary.parent)}".removesuffix("/.") for place in places]
    if (new := ":".join(dict.fromkeys([*kept, *led]))) != found.run_path:
        check([wheel_tool("patchelf"), "--remove-rpath", binary])  # this also clears the old text
        if new:
            check([wheel_tool("patchelf"), "--force-rpath", "--set-rpath", new, binary])

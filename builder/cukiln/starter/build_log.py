"""Read the log of an RPM build, such as Copr's, for what was built and how."""

import mmap
import re
import shlex
from contextlib import suppress

from packaging.version import Version

from cukiln.common.cache import scratch_dir
from cukiln.common.downloads import public_url
from cukiln.errors import InputError, public_text
from cukiln.kit.arch import Arch
from cukiln.logs import analyze
from cukiln.logs.inputs import find_builds
from cukiln.logs.model import Summary
from cukiln.matrix.facts import find_distro, find_toolkit, known_dependencies
from cukiln.starter.draft import DISTRO, Draft, package_name

CUTLASS_ON_PYPI = Version("3.3"), Version("4.2.0")

_SOURCE_PACKAGE = (
    rb"(?:Wrote: \S{0,300}/|rpmbuild |Start\(\S{0,300}/)([\w.+-]{1,200})-(\d[\w.+~^]*)-([\w.+~^]+)\.src\.rpm"
)
_COPR_TASK = rb"'package_name': '([\w.+-]+)',\s+'package_version': '(?:\d+:)?(\d[\w.+~^]*)-?([\w.+~^]*)'"
_BUILD_DIRECTORY = rb"/BUILD/([\w.+-]{1,200}?)-(\d[\w.+~^]*)()"
# A traced command ends at its line's end or, in a log whose line breaks were lost, where other output starts.
_CONFIGURE = rb"\+ (?:\S{0,80}/)?cmake3? (?!--build|--install|-E)([^\n]{1,20000}?)(?=\r?\n| -- | \+ |\Z)"
_CLONE = rb"\+ git clone [^\n+]{0,200}?(https://(?:[^/\s]*@)?[\w./~-]+)(?s:.{0,3000}?)\bcommit ([0-9a-f]{40})\b"
_ARCHIVE = rb"/SOURCES/([\w.+-]+\.(?:tar\.\w+|tgz|zip))\b"
# What cukiln or the distro's %cmake sets.
_NOT_THE_PROJECTS = re.compile(r"CMAKE_.*|BUILD_SHARED_LIBS|BUILD_TESTING|LIB_SUFFIX|.*_INSTALL_(DIR|PREFIX)")


def log_draft(name: str) -> Draft:
    """Return a draft for the package that a log builds. `name` is a path or a URL."""
    with scratch_dir() as scratch:
        copy = scratch / "build.log"
        with copy.open("wb") as output:
            for log in next(find_builds(name)).logs:
                output.writelines(log.chunks)
            output.write(b"\n")
        with copy.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            return _draft(name, text, analyze(copy).summary)


def _find(pattern: bytes, text: mmap.mmap) -> list[str]:
    match = re.search(pattern, text)
    return [group.decode(errors="replace") for group in match.groups()] if match else []


def _draft(log: str, text: mmap.mmap, summary: Summary) -> Draft:
    if not (identity := _find(_SOURCE_PACKAGE, text) or _find(_COPR_TASK, text) or _find(_BUILD_DIRECTORY, text)):
        raise InputError(f"{log} names no RPM that it builds", "give Copr's builder-live.log or mock's build.log")
    name, version = package_name(identity[0]), re.sub(r"[_^]", "+", identity[1])[:64]
    draft = Draft({"name": name, "version": version})
    variables = _cmake_variables(text)
    if any(variable.startswith("CUTLASS_") for variable in variables) and "cutlass" in name:
        _as_cutlass(draft, text, variables)
    else:
        _as_cmake(draft, text, variables)
    if any(package.startswith(f"{identity[0]}-static-") for package in summary.packages):
        draft.options["static"] = "true"
    with suppress(ValueError):
        draft.cuda = [find_toolkit(".".join(summary.toolchain.get("cuda", "").split(".")[:2])).version]
    for arch in summary.archs:
        with suppress(ValueError):
            draft.archs.append(Arch.of(arch).target)
    # Rawhide has no release number of its own, so take the one in the package's dist tag.
    for spelling in (summary.toolchain.get("chroot", ""), *re.findall(r"\.((?:fc|el|amzn)\d+)", identity[2])):
        with suppress(ValueError):
            draft.distros = draft.distros or [find_distro(spelling).id]
    for what, found in (("CUDA release", draft.cuda), ("GPU archs", draft.archs), ("distro", draft.distros)):
        if not found:
            draft.notes.append(f"the log shows no {what} that cukiln knows, so a default is used")
    draft.distros = draft.distros or [DISTRO]
    return draft


def _cmake_variables(text: mmap.mmap) -> dict[str, str]:
    with suppress(ValueError):  # an open quote
        words = shlex.split(" ".join(_find(_CONFIGURE, text)).replace(" -D ", " -D"))
        pairs = (re.fullmatch(r"-D(\w+)(?::[A-Z]+)?=(.*)", word, re.ASCII) for word in words)
        return {pair[1]: public_text(pair[2]) for pair in pairs if pair}
    return {}


def _source(draft: Draft, text: mmap.mmap) -> dict[str, str]:
    if clone := _find(_CLONE, text):
        return {"git": public_url(clone[0]), "commit": clone[1]}
    (archive,) = _find(_ARCHIVE, text) or [f"{draft.package['name']}-{draft.package['version']}.tar.gz"]
    draft.notes.append(
        f"the log does not say where the source comes from; put {archive} beside this file, or give a url and sha256"
    )
    return {"path": archive}


def _as_cutlass(draft: Draft, text: mmap.mmap, variables: dict[str, str]) -> None:
    version = str(draft.package["version"])
    on_pypi = re.fullmatch(r"\d+\.\d+\.\d+", version) and CUTLASS_ON_PYPI[0] <= Version(version) <= CUTLASS_ON_PYPI[1]
    source = {"pypi": f"nvidia-cutlass=={version}.0"} if on_pypi else _source(draft, text)
    draft.package |= {"source": source, "recipe": "cutlass"}
    for key in ("kernels", "ignore_kernels", "operations"):
        listed = re.findall(r"[\w*]+", variables.get(f"CUTLASS_LIBRARY_{key.upper()}", ""))
        draft.package[key] = listed if listed != ["all"] else ["*"] * (key == "kernels")
    if variables.get("CUTLASS_ENABLE_PROFILER", "").upper() in ("ON", "1", "TRUE"):
        draft.options["profiler"] = "true"


def _as_cmake(draft: Draft, text: mmap.mmap, variables: dict[str, str]) -> None:
    needed = [
        name
        for name, packages in known_dependencies().items()
        if not name.endswith("-static")
        and "{cuda}" in (rpm := str(packages.rpm))
        and text.find(rpm.format(cuda="1").encode()) >= 0
    ]
    draft.package |= {"source": _source(draft, text), "recipe": "cmake"}
    draft.dependencies = set(needed)
    own = {name: value for name, value in variables.items() if not _NOT_THE_PROJECTS.fullmatch(name)}
    follows_archs = [n for n, value in own.items() if "ARCH" in n and re.fullmatch(r"(\d{2,3}[af]?;?)+", value)]
    draft.settings = own | dict.fromkeys(follows_archs, "{archs}")
    draft.notes.append("the log does not show the licence; set package.license to its SPDX name")
    if not variables:
        draft.notes.append("the log shows no cmake command; another build system needs your own spec, as package.spec")

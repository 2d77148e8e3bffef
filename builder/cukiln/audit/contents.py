"""Check a package's files, links and metadata for paths that lead into the build or do not exist."""

import posixpath
import re
from collections.abc import Iterator

from cukiln.audit.loader import is_from_elsewhere, run_path
from cukiln.audit.scan import Inventory
from cukiln.common.findings import MAX_SOURCES, Finding, Severity, and_more
from cukiln.common.versions import package_version
from cukiln.formats.binary import SURROUNDINGS, Binary
from cukiln.kit.driver import DRIVER_LIBRARY
from cukiln.kit.recipes.python.libraries import PROVIDED_DIRECTORY

_NOT_ON_TARGET = re.compile(rf"({SURROUNDINGS}|/(tmp|var/tmp|root|home))(/|$)")
_INSTALLED = re.compile(r"\$\{?ORIGIN|/(usr|opt|lib|lib64)(/|$)")
# Where a symbolic link may point although no package has the target: the machine's own state, and the toolkit.
_ALWAYS_THERE = re.compile(r"(dev|proc|sys|run|var|etc|usr/local/cuda[\d.-]*|usr/share/common-licenses)(/|$)")
_RUNTIME_PACKAGES = ("libc6", "libstdc++6", "libgcc-s1", "libgomp1", "libatomic1")
PYTHON_FIX = (
    "install it relative to the prefix, for the distro's own Python: build on `mock` or `container`, "
    "with `extra_dependencies: [{rpm: python3-devel, deb: python3-dev}]`"
)


def named_requirements(found: Inventory) -> set[str]:
    """The other packages that these require by name, not counting the C and C++ runtimes."""
    own = {package.headers.get("name") for package in found.packages}
    return {name for name in found.requires or () if not re.search(r"[(/]", name)} - own - {*_RUNTIME_PACKAGES}


def misplaced_findings(found: Inventory, severity: Severity) -> Iterator[Finding]:
    places: dict[str, list[str]] = {}
    for path in sorted({*found.files, *found.links}):
        if match := _NOT_ON_TARGET.match(f"/{path}"):
            places.setdefault(match[1], []).append(path)
    for place, paths in places.items():
        yield Finding(
            kind="build-path",
            severity=severity,
            file=paths[0],
            count=len(paths),
            text=f"/{paths[0]}{and_more(paths)} is installed into {place}, a directory that exists only during the "
            "build",
            hint=PYTHON_FIX if "python" in paths[0] else "give install() a DESTINATION that is relative to the prefix",
            sources=tuple(paths[:MAX_SOURCES]),
        )


def link_findings(found: Inventory, whole: bool) -> Iterator[Finding]:
    """Report symbolic links that are broken or lead into the build.

    Without `whole`, the target of a link may be in a package that was not given.
    """
    for link, written in found.links.items():
        target = found.follow(link)
        if found.holds(link):
            continue
        severity: Severity = "error" if whole else "warning"
        if _NOT_ON_TARGET.match(f"/{target}"):
            problem = "which exists only during the build"
        elif not whole or _ALWAYS_THERE.match(target) or is_from_elsewhere(posixpath.basename(target)):
            continue
        else:
            problem = "which is in none of these packages"
            beside = posixpath.dirname(target) == posixpath.dirname(link)
            if not beside and (named_requirements(found) or re.match(r"(usr/)?s?bin/", target)):
                severity = "warning"  # the distro or a required package may provide the target
        yield Finding(
            kind="dangling-link",
            severity=severity,
            file=link,
            text=f"{link} links to {written}, {problem}",
            hint="install its target, and make the link relative, without DESTDIR or the build directory",
        )


def mention_findings(found: Inventory, whole: bool) -> Iterator[Finding]:
    for file, mention in found.mentions.items():
        yield Finding(
            kind="build-path",
            severity="error" if whole and mention.is_followed else "warning",
            file=file,
            count=len(mention.paths),
            text=f"{file} contains {mention.paths[0]}{and_more(mention.paths)}, a path of the build machine",
            hint="use the installed path instead; in an exported CMake target, wrap it in $<BUILD_INTERFACE:...>",
            sources=tuple(mention.paths[:MAX_SOURCES]),
        )


def export_findings(found: Inventory) -> Iterator[Finding]:
    """Report files that a CMake export lists and no package contains. CMake refuses to load such an export."""
    for export, files in found.exported_files.items():
        paths = [*found.files, *found.links]
        if missing := [file for file in files if not any(f"/{path}".endswith(f"/{file}") for path in paths)]:
            yield Finding(
                kind="link-failed",
                severity="error",
                file=export,
                text=f"{export} exports {missing[0]}{and_more(missing)}, which is in no package",
                hint="package that file, or take its target out of the export",
            )


def _is_installed(entry: str) -> bool:
    path = posixpath.normpath(entry) if entry.startswith("/") else entry
    in_build = _NOT_ON_TARGET.match(path) or re.search(r"/(BUILD|BUILDROOT|\w*conda\w*|envs)(/|$)", path)
    return bool(_INSTALLED.match(path)) and not in_build


def run_path_findings(binary: Binary, found: Inventory, whole: bool) -> Iterator[Finding]:
    def leads_nowhere(entry: str) -> bool:
        places = run_path(binary._replace(search_path=(entry,)))
        held = (found.follow(place) in found.directories or PROVIDED_DIRECTORY.search(place) for place in places)
        return entry.startswith("$") and not any(held)

    stray = [entry for entry in binary.search_path if not _is_installed(entry)]
    is_fatal = whole and any(not entry.startswith("/") or _NOT_ON_TARGET.match(entry) for entry in stray)
    if stray := stray + [entry for entry in binary.search_path if whole and leads_nowhere(entry)]:
        yield Finding(
            kind="rpath",
            severity="error" if is_fatal else "warning",
            file=binary.file,
            count=len(stray),
            text=f"{binary.file} looks for libraries in {stray[0] or 'the current directory'}{and_more(stray)}",
            hint="remove the RPATH, or make it relative to $ORIGIN and point it at a directory of the package",
            sources=tuple(stray[:MAX_SOURCES]),
        )


def metadata_findings(found: Inventory, severity: Severity) -> Iterator[Finding]:
    for package in found.packages:
        name, version = package.headers.get("name"), package.headers.get("version", "")
        if driver := [one for one in package.requires if re.match(DRIVER_LIBRARY, one)]:
            yield Finding(
                kind="driver-required",
                severity=severity,
                file=name,
                text=f"{name} requires {driver[0]}, so it cannot be installed unless the driver came from an RPM",
                hint="extend %__requires_exclude instead of replacing it: %global __requires_exclude "
                "%{__requires_exclude}|<your pattern>",
            )
        upstream = re.sub(r"^\d+:|-[^-]*$", "", version)
        if not package.is_wheel and (right := package_version(upstream)) != upstream:
            text = f"{name} has the version {upstream}, which would sort after the final release"
            yield Finding(kind="version-order", severity=severity, file=name, text=text, hint=f"write it as {right}")

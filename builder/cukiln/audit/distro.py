"""Check how packages fit into their distro: file conflicts, the library directory and the licence text."""

import posixpath
import re
from collections.abc import Iterator

from cukiln.audit.package import Package
from cukiln.audit.scan import Inventory
from cukiln.common.findings import MAX_SOURCES, Finding, Severity, and_more
from cukiln.kit.packaging import vendored
from cukiln.kit.packaging.deb.documents import NO_TEXT
from cukiln.kit.packaging.stage import LICENCE_NAME
from cukiln.matrix.facts import Distro
from cukiln.matrix.libraries import listing

_LIBDIR = {"rpm": "usr/lib64", "deb": "usr/lib/{multiarch}"}


def distro_findings(found: Inventory, distro: Distro, whole: bool) -> Iterator[Finding]:
    if not found.packages:
        return
    main = min(found.packages, key=lambda package: len(package.headers.get("name", "")))
    if whole:
        yield from _licence_findings(found, main)
        yield from _cpu_findings(found, distro)
    if distro.format in _LIBDIR:
        yield from _vendored_findings(found, distro, main, "error" if whole else "warning")
        yield from _directory_findings(found, _libdir(found, distro.format))
        yield from _soname_findings(found, distro)


def _cpu_findings(found: Inventory, distro: Distro) -> Iterator[Finding]:
    for package in (one for one in found.packages if one.cpu not in (None, distro.cpu)):
        name = package.headers.get("name", "")
        yield Finding(
            kind="other-cpu",
            severity="error",
            file=name,
            text=f"{name} is a package for {package.cpu}, but the cell is for {distro.cpu}",
            hint="check the chroot or the image, and any template that names a CPU",
        )


def _libdir(found: Inventory, kind: str) -> str:
    return _LIBDIR[kind].format(multiarch=found.cpu.multiarch)


def _displaced(found: Inventory) -> set[str]:
    """The packages that these conflict with or replace."""
    fields = (
        one.headers.get(key, "") for one in found.packages for key in ("conflicts", "obsoletes", "breaks", "replaces")
    )
    return {name for field in fields for name in re.findall(r"(?:^|,)\s*([^\s,]+)", field)}


def _vendored_findings(found: Inventory, distro: Distro, main: Package, severity: Severity) -> Iterator[Finding]:
    paths = (*found.files, *found.links)
    for name, files in vendored.find(paths, main.headers.get("name", ""), _displaced(found), distro.format).items():
        owner = getattr(vendored.LIBRARIES[name], distro.format)
        yield Finding(
            kind="vendored-files",
            severity=severity,
            file=files[0],
            count=len(files),
            text=f"the vendored {name} installs /{files[0]}{and_more(files)}, where the distro has {owner}",
            hint=f"build against the distro's {name}; or exclude or move the copy with a rule in package.files; or "
            f"set options.prefix; or declare `conflicts: {{{distro.format}: [{owner}]}}`",
            sources=tuple(files[:MAX_SOURCES]),
        )


def _directory_findings(found: Inventory, libdir: str) -> Iterator[Finding]:
    wrong, cpu = {"usr/lib", "usr/lib64"} - {libdir}, found.cpu
    libraries = (one for one in found.binaries if one.cpu == cpu and not one.is_program)
    if files := [one.file for one in libraries if posixpath.dirname(one.file) in wrong]:
        yield Finding(
            kind="library-directory",
            severity="warning",
            file=files[0],
            count=len(files),
            text=f"{files[0]}{and_more(files)} is outside the distro's directory for libraries, /{libdir}",
            hint="set the project's variable for that directory, or patch it to use CMAKE_INSTALL_LIBDIR",
            sources=tuple(files[:MAX_SOURCES]),
        )


def _soname_findings(found: Inventory, distro: Distro) -> Iterator[Finding]:
    """Report libraries that one of the distro's packages has too.

    cukiln has such a list only for Debian. `cukiln test` checks every path against the distro's own index.
    """
    packages, own = listing(distro.known_id).packages, {one.headers.get("name") for one in found.packages}
    for binary in found.binaries:
        owners = set(packages.get(binary.soname, "").split(" | ")) - {""} - own - _displaced(found)
        if owners and posixpath.dirname(binary.file) == _libdir(found, "deb"):
            owner = min(owners)
            yield Finding(
                kind="soname-taken",
                severity="warning",
                file=binary.file,
                text=f"{distro.id}'s package {owner} also has {binary.soname}, so dpkg cannot install both",
                hint=f"install under an options.prefix, or declare `conflicts: {{deb: [{owner}]}}`",
            )


def _licence_findings(found: Inventory, main: Package) -> Iterator[Finding]:
    def is_licence(path: str) -> bool:
        if re.fullmatch(r"usr/share/doc/[^/]+/copyright", path):  # every deb has this file, even without a licence text
            files = (tree / path for tree in found.trees)
            return any(
                NO_TEXT.encode() not in file.read_bytes() for file in files if file.is_file() and name in file.parts
            )
        return "licenses" in path.split("/") or bool(LICENCE_NAME.match(posixpath.basename(path)))

    name = main.headers.get("name", "")
    if not any(map(is_licence, found.files)):
        listed = "the project's license-files" if main.is_wheel else "`install: {license: FILE}` under `package`"
        yield Finding(
            kind="missing-licence",
            severity="warning",
            file=name,
            text=f"{name} contains no licence text, which most licences require in a binary package",
            hint=f"put a LICENSE file at the top of the source, or name it in {listed}",
        )

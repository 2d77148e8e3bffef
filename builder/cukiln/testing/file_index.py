"""Look up every packaged path in the file index of the container's repositories.

A package manager notices a file conflict only with installed packages, and a user may have any package installed.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from cukiln.backends.container.system import ContainerSystem
from cukiln.common.findings import MAX_SOURCES, Finding, and_more
from cukiln.errors import MachineError
from cukiln.testing import apt_index
from cukiln.testing.subject import Subject

_MERGED = ("bin/", "sbin/", "lib/", "lib64/")  # links into /usr, under which older packages still list their files


class _IndexReader(Protocol):
    def owners_of(self, root: ContainerSystem, paths: set[str], scratch: Path) -> dict[str, set[str]]:
        """Each package of the repositories that has some of these relative paths, with those paths."""

    def declared(self, root: ContainerSystem, subject: Subject, owners: list[str]) -> set[str]:
        """The owners that the cell's packages declare that they conflict with or replace."""


def _index_reader(root: ContainerSystem) -> _IndexReader:
    if root.distro.format == "deb":
        return apt_index
    try:
        from cukiln.testing import rpm_index  # createrepo_c needs the system's GLib, which a GPU machine may lack
    except ImportError as error:
        raise MachineError(f"cannot read RPM metadata: {error}", "install GLib") from None
    return rpm_index


def clash_findings(subject: Subject, root: ContainerSystem) -> Iterator[Finding]:
    """Report each package that has one of the cell's paths. It is not an error if the cell declares the conflict."""
    found = subject.loader.found
    paths = {path for path in (*found.files, *found.links) if not path.startswith("usr/lib/.build-id/")}
    spellings = {other: path for path in paths for other in _spellings(path)}
    index = _index_reader(root)
    owners = index.owners_of(root, set(spellings), subject.scratch)
    for package in found.packages:  # a site's repository may hold an earlier release
        owners.pop(package.headers["name"], None)
    declared = index.declared(root, subject, sorted(owners)) if owners else set()
    for owner in sorted(owners):
        shared = sorted({spellings[path] for path in owners[owner]})
        clash = Finding(
            kind="file-conflict",
            severity="error",
            file=shared[0],
            count=len(shared),
            text=f"/{shared[0]}{and_more(shared)} already belongs to {root.distro.id}'s package {owner}",
            hint=f"set `options.prefix`, leave those files out, or name {owner} under `package.conflicts`",
            sources=tuple(shared[:MAX_SOURCES]),
        )
        if owner in declared:
            clash = replace(
                clash, severity="note", text=f"{clash.text}, which the cell excludes or replaces", hint=None
            )
        yield clash


def _spellings(path: str) -> list[str]:
    short = path.removeprefix("usr/")
    return [short, f"usr/{short}"] if short.startswith(_MERGED) else [path]

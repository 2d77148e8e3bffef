"""Test RPMs or debs without a container: unpack them into a directory, and use this machine's libraries and GPU."""

import os
import posixpath
import re
from pathlib import Path

from cukiln.backends.installed.link import export_files
from cukiln.backends.installed.load import load_findings, needs_driver
from cukiln.backends.installed.paths import show_prefixes
from cukiln.backends.trial.root import merge_tree
from cukiln.common.findings import Finding
from cukiln.common.text import counted
from cukiln.errors import MachineError
from cukiln.testing.commands import run_commands, wanted_steps
from cukiln.testing.host import Host, system_name
from cukiln.testing.subject import Subject

_ABSOLUTE = re.compile(rb"""(?:(?<=[\s"';=(,:])|(?<=-[IL]))/[^\s"';),>$]+""")


def try_unpacked(subject: Subject, why: MachineError) -> None:
    """Test the packages unpacked. `why` says why there is no container. Steps that ran in one are not repeated."""
    subject.place = f"unpacked on {system_name()}"
    try_unpacked_in(Host(subject), subject, why)


def try_unpacked_in(root: Host, subject: Subject, why: MachineError) -> None:
    subject.leave_out(["files", "install"], why.message, why.hint)
    subject.leave_out(["link"] if export_files(subject.loader) else [], why.message)
    _unpack(subject, root)
    with subject.trying("load", "run", "gpu"):
        if needs_driver(subject.loader) and not subject.gpu.name:
            root.lend_driver_stubs(subject.result.cell.cuda)
        binaries = list(subject.loader.binaries.values())
        findings = list(load_findings(root, subject.loader, binaries, bool(subject.gpu.name)))
        _require_fitting_machine(subject, findings)
        if "load" not in subject.steps:
            subject.judge("load", findings, counted(len(binaries), "file"))
        run_commands(subject, root, wanted_steps(subject), has_requirements=False)


def _unpack(subject: Subject, root: Host) -> None:
    loader, top = subject.loader, root.directory / "packages"
    top.mkdir()
    for tree in loader.found.trees:
        merge_tree(tree, top)
    root.top = str(top)
    _relocate_exports(subject, top)
    show_prefixes(root, [f"{top}{prefix}" for prefix in (*subject.prefixes, "/usr")], loader.cpu)
    # Absolute run paths and the packages' files in ld.so.conf.d do not work here, since nothing is installed.
    own = (library.file for closure in loader.closures.values() for library in closure.by_name.values())
    places = [*loader.found.loader_directories, *map(posixpath.dirname, own)]
    root.put_first("LD_LIBRARY_PATH", *(f"{top}/{place}" for place in places))


def _relocate_exports(subject: Subject, top: Path) -> None:
    """Point the absolute paths in CMake and pkg-config files at the unpacked packages."""
    found = subject.loader.found

    def moved(path: re.Match[bytes]) -> bytes:
        return os.fsencode(top) * found.holds(os.fsdecode(path[0])) + path[0]

    for path in (top / file for file in found.files if file.endswith((".cmake", ".pc"))):
        if os.path.realpath(path) == str(path) and path.is_file():
            path.write_bytes(_ABSOLUTE.sub(moved, path.read_bytes()))


def _require_fitting_machine(subject: Subject, findings: list[Finding]) -> None:
    """Stop if this machine's libraries are missing or too old.

    The packages are for another distro, so that is no failure.
    """
    errors = [finding for finding in findings if finding.severity == "error"]
    if missing := sorted({name for one in errors if one.kind == "missing-library" for name in one.sources}):
        fix = "install it, or name its directory in LD_LIBRARY_PATH"
        raise MachineError(f"this machine lacks {', '.join(missing)}", fix)
    if too_old := next((one for one in errors if one.sources and one.kind == "load-failed"), None):
        raise MachineError(f"this machine's libraries are too old: {too_old.text}", f"test on {subject.distro.id}")

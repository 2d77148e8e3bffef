"""The trial: load each binary, link against each export and import each wheel, as a user would. No GPU is needed.

That needs a root like the one that the packages were built for. For `local` it is made here; `container` and `mock`
install the packages in their own roots. On every back end, the kit's own findings are read from the log.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from cukiln.audit.loader import Loader, is_from_elsewhere
from cukiln.backends.base import Session, Task
from cukiln.backends.trial.imports import import_findings
from cukiln.backends.trial.link import link_findings
from cukiln.backends.trial.load import load_findings, missing_library
from cukiln.backends.trial.reported import reported_findings
from cukiln.backends.trial.root import make_root
from cukiln.common.findings import TRIAL, Finding

_LINKED = re.compile(rb"(?:Linking \w+ shared library |-soname[,=])(?:\S*/)?([^\s,]+)")


def try_packages(
    session: Session, task: Task, backend: str, loader: Loader, known: Sequence[Finding]
) -> Iterator[Finding]:
    """Run the trial, and return the findings that are not among the `known` ones."""
    reported = {(finding.kind, finding.file) for finding in known if finding.severity == "error"}
    for finding in chain(reported_findings(task.log, known), _findings(session, task, backend, loader)):
        if (finding.kind, finding.file) not in reported:
            yield replace(finding, phases=(TRIAL,))


def _findings(session: Session, task: Task, backend: str, loader: Loader) -> Iterator[Finding]:
    if backend != "local":
        return _never_installed(loader, task.log)
    return _TRIALS[task.cell.target.format](session, task, loader)


def _load_and_link(session: Session, task: Task, loader: Loader) -> Iterator[Finding]:
    root = make_root(session, task.cell, loader)
    yield from load_findings(root)
    yield from link_findings(root)


_TRIALS = {"rpm": _load_and_link, "deb": _load_and_link, "wheel": import_findings}


def _never_installed(loader: Loader, log: Path) -> Iterator[Finding]:
    """The libraries that a binary needs and the build linked, according to the log, but that are in no package."""
    needs = {name: user for closure in loader.closures.values() for name, user in closure.outside.items()}
    if needs := {name: user for name, user in needs.items() if not is_from_elsewhere(name)}:
        with log.open("rb") as lines:
            built = {name.decode(errors="replace") for line in lines for name in _LINKED.findall(line)}
        for name, user in needs.items():
            if any(f"{file}.".startswith(f"{name}.") for file in built):
                yield missing_library(user, name)

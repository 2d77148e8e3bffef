"""The last job of a cell on the `local` back end: the packaging tool's run in the sandbox."""

from shutil import rmtree

from cukiln.backends.base import Session, Task
from cukiln.backends.deb import deb_command
from cukiln.backends.rpmbuild import PACKAGES, TOP, rpmbuild_command
from cukiln.kit.process import Outcome
from cukiln.render.files import spec_name
from cukiln.render.flags import CXXFLAGS, LDFLAGS
from cukiln.toolchain.sandbox import Sandbox

# conda-forge's rpm knows no distro, and points its directories into its own prefix.
_MACROS = {
    "_prefix": "/usr",
    "_exec_prefix": "/usr",
    "_libdir": "/usr/lib64",
    "_vendor": "redhat",
    "optflags": CXXFLAGS,
    "build_ldflags": LDFLAGS,
    "kit_python": "python3",
    "build_mtime_policy": "clamp_to_source_date_epoch",
    "__os_install_post": "%{nil}",
}


def package(session: Session, task: Task, sandbox: Sandbox, cores: int) -> Outcome:
    top = session.scratch / "rpm" / task.cell.id
    top.mkdir(parents=True, exist_ok=True)
    if task.cell.target.format == "deb":
        command = deb_command(cores, session.memory)
    else:
        command = [*rpmbuild_command(spec_name(session.matrix), task.cell, cores, session.memory, _MACROS), "--nodeps"]
    sandbox = sandbox.plus(write={TOP: top, PACKAGES: task.packages})
    with task.log.open("wb") as log:
        outcome = session.processes.run(sandbox.command(command), log)
    rmtree(top, ignore_errors=True)
    return outcome

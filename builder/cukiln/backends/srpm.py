"""Source packages for the back ends that start from one.

rpmbuild runs the macros of a spec, and a plan runs the source's generator, so both happen in the sandbox.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from cukiln.backends.base import Done, Session, Task
from cukiln.backends.workspace import KitFailure, plan_cells
from cukiln.errors import BuildError
from cukiln.render.kinds import INPUTS, PACKAGES, TOP, Rpm
from cukiln.results.model import Plan
from cukiln.toolchain import conda, environments
from cukiln.toolchain.os_release import with_os_release
from cukiln.toolchain.sandbox import Sandbox


@dataclass(frozen=True)
class SourcePackage:
    task: Task
    path: Path
    plan: Plan | None = None
    cpu_seconds: float | None = None  # the plan's estimate for the compiles


def pin(session: Session) -> conda.Pins:
    return session.lock.environment(environments.TOOLS)


def prepare(session: Session, tasks: Sequence[Task]) -> Generator[Done, None, list[SourcePackage]]:
    """Make the source packages. Yield the tasks that fail at this stage, and return the packages of the others."""
    session.progress.note("Making the source packages")
    base = Sandbox(environments.install_tools(pin(session)), env={"SOURCE_DATE_EPOCH": str(session.lock.epoch)})
    base.check()
    plans = plan_cells(session, base.tools, [task.cell for task in tasks], {t.cell.id: t.inputs for t in tasks})
    made = []
    for task in tasks:
        if isinstance(plan := plans.get(task.cell.id), KitFailure):
            task.log.write_text(plan.output, encoding="utf-8")
            yield Done(task, plan.error)
        elif not (path := _pack(session, task, base.plus(read={INPUTS: task.inputs}))):
            yield Done(task, BuildError("rpmbuild could not make the source package"))
        elif plan:
            made.append(SourcePackage(task, path, plan.summary(), plan.seconds))
        else:
            made.append(SourcePackage(task, path))
    return made


def _pack(session: Session, task: Task, sandbox: Sandbox) -> Path | None:
    top, out = (session.scratch / area / task.cell.id for area in ("rpm", "srpm"))
    top.mkdir(parents=True)
    out.mkdir(parents=True)
    if session.matrix.package.spec:
        sandbox = with_os_release(sandbox, task.cell.target, Path(mkdtemp(dir=session.scratch)))
    command = Rpm().source_command(session.matrix.package, task.cell)
    outcome = session.processes.run(sandbox.plus(write={TOP: top, PACKAGES: out}).command(command))
    if outcome.code:
        task.log.write_text(outcome.output, encoding="utf-8")
        return None
    # A spec's macros can write here too, and could create a link to one of the user's files.
    return next((path for path in out.glob("*.src.rpm") if not path.is_symlink()), None)

"""The `local` back end: conda-forge's toolchains under bubblewrap.

The compile steps of all cells run as one graph and fill the compile cache. Each cell's rpmbuild starts once its own
steps are done, and finds them there.
"""

import re
from collections import defaultdict
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from cukiln.backends.base import Done, Session, Task
from cukiln.backends.local_package import CXXFLAGS, package
from cukiln.errors import BuildError, InputError
from cukiln.files import digest
from cukiln.kit.scheduler import Job, Scheduler
from cukiln.kit.steps import Step, add_jobs, log_entry
from cukiln.matrix.model import Cell
from cukiln.recipes import recipe_for
from cukiln.result import Timing
from cukiln.schedule import compile_cache
from cukiln.schedule.planning import plan_cells
from cukiln.schedule.workspace import INPUTS, KitFailure, PlannedSteps, Workspace
from cukiln.toolchain import conda, environments
from cukiln.toolchain.sandbox import Sandbox


class Local:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.workspace = Workspace(session.scratch / "workspace", session.processes)
        self.has_steps = recipe_for(session.matrix.package).has_steps

    def pin(self, cell: Cell) -> tuple[conda.Pins, conda.Pins]:
        lock = self.session.lock
        compilers = environments.compiler_specs(self.session.matrix.package, cell)
        return lock.environment(environments.TOOLS), lock.environment(compilers)

    def run(self, tasks: Sequence[Task]) -> Generator[Done, None, None]:
        session = self.session
        sandboxes = self._sandboxes(tasks)
        cells = [task.cell for task in tasks]
        session.progress.note("Planning the compile units")
        plans = plan_cells(self.workspace, session.lock, cells, sandboxes, session.cores) if self.has_steps else {}

        jobs: dict[str, Job] = {}
        steps: dict[Job, Step] = {}
        goals: dict[Job, Task] = {}
        waiting: dict[Job, list[Job]] = defaultdict(list)  # job -> the goals that it serves
        for task in tasks:
            sandbox, plan = sandboxes[task.cell.id], plans.get(task.cell.id, PlannedSteps())
            if isinstance(plan, KitFailure):
                task.log.write_text(plan.output)
                yield Done(task, plan.error)
                continue
            needs = add_jobs(jobs, plan.steps, partial(self.workspace.run, sandbox))
            steps.update(zip(needs, plan.steps, strict=True))
            cores, memory = (1, 1000) if self.has_steps else (session.cores, session.memory)
            goal = Job(
                f"PACKAGE {task.cell.id}", partial(package, session, task, sandbox, cores), needs, 5, memory, cores
            )
            goals[goal] = task
            for job in (*needs, goal):
                waiting[job].append(goal)

        timings: dict[Job, list[Timing]] = defaultdict(list)
        session.progress.expect(len(waiting))
        for job, outcome in Scheduler(list(goals), session.cores, session.memory).run(session.processes.stop):
            timing = Timing.of(job.label, outcome, cached=job in steps and self.workspace.was_cached(steps[job]))
            session.progress.advance(timing)
            for goal in filter(goals.__contains__, waiting[job]):
                task = goals[goal]
                timings[goal].append(timing)
                if outcome.code and job is not goal:
                    task.log.write_text(log_entry(len(timings[goal]), len(goal.needs), job.label, outcome))
                if outcome.code or job is goal:
                    del goals[goal]
                    planned = plans.get(task.cell.id)
                    yield Done(
                        task,
                        BuildError(f"{job.label} failed with exit status {outcome.code}") if outcome.code else None,
                        tuple(sorted({Path(name).name for pins in self.pin(task.cell) for name in pins})),
                        planned.summary() if isinstance(planned, PlannedSteps) else None,
                        tuple(timings.pop(goal)),
                    )

    def _sandboxes(self, tasks: Sequence[Task]) -> dict[str, Sandbox]:
        session = self.session
        session.progress.note("Installing the toolchains")
        pins = {task.cell.id: self.pin(task.cell) for task in tasks}
        distinct = {digest(compilers): compilers for _, compilers in pins.values()}
        with ThreadPoolExecutor() as pool:
            tools = pool.submit(environments.install_tools, pins[tasks[0].cell.id][0])
            prefixes = dict(zip(distinct, pool.map(environments.install_compilers, distinct.values()), strict=True))
        base = Sandbox(
            tools.result(),
            write={compile_cache.MOUNT: compile_cache.directory(session.cache, session.scratch)},
            env={"CXX": "g++", "CXXFLAGS": CXXFLAGS, "SOURCE_DATE_EPOCH": str(session.lock.epoch)},
        )
        base.check()
        sandboxes = {}
        for task in tasks:
            toolchain = digest(pins[task.cell.id][1])
            mounts = {INPUTS: task.inputs, environments.COMPILERS_MOUNT: prefixes[toolchain]}
            sandboxes[task.cell.id] = base.plus(read=mounts, env=compile_cache.environment(toolchain))
            if task.cell.toolkit.targets is None:
                self._ask_nvcc(task.cell, sandboxes[task.cell.id])
        return sandboxes

    def _ask_nvcc(self, cell: Cell, sandbox: Sandbox) -> None:
        """Check the archs of a toolkit that is newer than cukiln's data."""
        known = set(
            re.findall(r"'(sm_\d+[af]?)'", self.session.processes.run(sandbox.command(["nvcc", "--help"])).output)
        )
        if missing := [arch.name for arch in cell.archs if arch.name not in known]:
            raise InputError(
                f"{cell.id}: nvcc {cell.cuda} has no {', '.join(missing)}", f"it has {', '.join(sorted(known))}"
            )


def create(session: Session) -> Local:
    return Local(session)

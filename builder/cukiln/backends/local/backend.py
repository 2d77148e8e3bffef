"""Build each cell in its own sandbox. One broker, outside the sandboxes, runs the compiles of all cells."""

import logging
import os
import re
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from cukiln import __version__
from cukiln.backends.base import Done, Session, Task
from cukiln.backends.local import part_files
from cukiln.backends.local.additions import additions_for
from cukiln.backends.local.cluster import Cluster
from cukiln.backends.local.remote import RemoteStore
from cukiln.backends.local.root import BROKER, build_command, cell_sandbox, rpm_macros, toolchain_of
from cukiln.backends.local.shared_ptxas import SharedPtxas
from cukiln.backends.local.spec_check import check_spec
from cukiln.backends.local.tally import Tally
from cukiln.backends.local.worker import Toolchain, start_action
from cukiln.backends.shell import kept
from cukiln.backends.shell.base import OpenRoot
from cukiln.backends.workspace import KitFailure, Planned, plan_cells
from cukiln.common.cache import remove_tree
from cukiln.common.files import digest
from cukiln.errors import BuildError, InputError
from cukiln.kit.engine import broker
from cukiln.kit.engine.budget import Budget
from cukiln.kit.engine.client import Product
from cukiln.kit.engine.received import RECEIVED
from cukiln.kit.engine.store import Store
from cukiln.kit.pool import as_finished
from cukiln.kit.process import Outcome
from cukiln.matrix.model import Cell
from cukiln.toolchain import compile_cache
from cukiln.toolchain.clock import with_clock_ahead
from cukiln.toolchain.sandbox import Sandbox

# Building a few cells at once keeps the cores busy while one configures, links or packs. The budget still limits their
# compilers.
_CELLS_AT_ONCE = 4


class Local:
    reuses_results = True

    def __init__(self, session: Session, scheduler: str | None, clock_ahead: int, parts: Path | None = None) -> None:
        self.session, self.scheduler, self.clock_ahead = session, scheduler, clock_ahead
        self.cluster: Cluster | None = None
        self.additions = additions_for(session)
        self.ptxas = SharedPtxas(session.matrix, Store(compile_cache.actions(session.cache, session.scratch)))
        self.cells_at_once = min(2 * session.cores - 1, _CELLS_AT_ONCE)  # some only wait for the others' compiles
        self.parts, self._received = parts, session.scratch / "parts"

    def pin(self, cell: Cell) -> list[object]:
        return [*self._pins(cell), *(other.id for other in self.additions.may_reuse(cell))]

    def _pins(self, cell: Cell) -> list[Mapping[str, str]]:
        added = self.additions.pins(cell)  # first, because it may refuse the cell
        return [*self._toolchain(cell), *added]

    def identity(self, cell: Cell) -> str:
        """What a part and the last step must have in common for a cell."""
        lock = self.session.lock
        return digest(__version__, self._pins(cell), lock.source().sha256, lock.file.patches, lock.epoch)

    def _toolchain(self, cell: Cell) -> Toolchain:
        return toolchain_of(self.session.lock, cell)

    def run(self, tasks: Sequence[Task]) -> Generator[Done, None, None]:
        session = self.session
        roots = self.install([task.cell for task in tasks])
        tools = roots[tasks[0].cell.id].tools
        if self.parts:
            cells = {(task.cell.id, self.identity(task.cell)) for task in tasks}
            part_files.unpack_parts(self.parts, cells, self._received)
        kept.discard(session.matrix, [task.cell for task in tasks])
        plans = plan_cells(session, tools, [task.cell for task in tasks], {t.cell.id: t.inputs for t in tasks})
        ready: list[Task] = []
        planned: dict[str, Planned | None] = {}
        for task in tasks:
            if isinstance(plan := plans.get(task.cell.id), KitFailure):
                task.log.write_text(plan.output, encoding="utf-8")
                yield Done(task, plan.error)
            else:
                ready.append(task)
                planned[task.cell.id] = plan
        session.progress.note("Building")
        tally = Tally(session.progress, len(ready))
        shared = broker.Broker(Budget(session.cores, session.memory), self._store())

        def build(task: Task) -> Done:
            # A cell that was not selected has no root yet. It is built only if another may reuse its package.
            root = roots.get(task.cell.id) or self._toolchain(task.cell).install(session.scratch)
            return self._build(task, planned.get(task.cell.id), root, shared, tally)

        build_or_reuse = self.additions.with_reuse(build, tasks)
        with ExitStack() as stack:
            stack.callback(self._stop)
            self.cluster = Cluster(self.scheduler) if self.scheduler else None
            ended = as_finished(build_or_reuse, ready, self.cells_at_once, self._stop)
            yield from (done for _, done in stack.enter_context(closing(ended)))

    def _stop(self) -> None:
        """End every running program, such as the compiles that a failed cell had asked for."""
        self.session.processes.stop()
        if self.cluster:
            self.cluster.close()

    def install(self, cells: list[Cell]) -> dict[str, Sandbox]:
        """A sandbox with each cell's toolchain, by the cell's id."""
        session = self.session
        session.progress.note("Installing the toolchains")
        toolchains = list({self._toolchain(cell).id: self._toolchain(cell) for cell in cells}.values())
        install = partial(Toolchain.install, scratch=session.scratch)
        installed = {one.id: root for one, root in as_finished(install, toolchains, 4, lambda: None)}
        installed[toolchains[0].id].check()
        roots = {cell.id: installed[self._toolchain(cell).id] for cell in cells}
        for cell in cells:
            if cell.toolkit.targets is None:
                self._ask_nvcc(cell, roots[cell.id])
            self.additions.install(cell)
        return roots

    def _ask_nvcc(self, cell: Cell, root: Sandbox) -> None:
        """Check the archs of a toolkit that is newer than cukiln's data."""
        manual = self.session.processes.run(root.command(["nvcc", "--help"])).output
        known = set(re.findall(r"'(sm_\d+[af]?)'", manual))
        if missing := [arch.name for arch in cell.archs if arch.name not in known]:
            raise InputError(
                f"{cell.id}: nvcc {cell.cuda} has no {', '.join(missing)}", f"it has {', '.join(sorted(known))}"
            )

    def _store(self) -> Store:
        session = self.session
        directory = compile_cache.actions(session.cache, session.scratch)
        remote = session.cache and os.environ.get("CUKILN_REMOTE_CACHE")
        store = RemoteStore(directory, remote) if remote else Store(directory)
        return part_files.StoreWithParts(store, self._received / part_files.ACTIONS) if self.parts else store

    def _build(self, task: Task, plan: Planned | None, root: Sandbox, shared: broker.Broker, tally: Tally) -> Done:
        session, cell = self.session, task.cell
        home, top = session.scratch / "cells" / cell.id, session.scratch / "builds" / cell.id
        top.mkdir(parents=True)
        sandbox, warning = self._sandbox(task, root, home, top), ""
        if cell.target.format == "rpm" and session.matrix.package.spec:
            try:
                warning = check_spec(session, task, sandbox, rpm_macros(session.matrix, cell))
            except InputError as refusal:
                task.log.write_text(f"error: {refusal.message}\n", encoding="utf-8")
                return Done(task, refusal)
        served = self._served(cell, root, shared)._replace(listen=partial(tally.listen, cell.id))
        with shared.serving(home / BROKER, served), task.log.open("wb") as log:
            if warning:
                logging.getLogger(__name__).warning("%s: %s", cell.id, warning)
                log.write(f"warning: {warning}\n".encode())
                log.flush()
            outcome = session.processes.run(sandbox.command(build_command(session.matrix, cell)), log)
        error = BuildError(f"the build failed with exit status {outcome.code}") if outcome.code else None
        if error and not session.processes.stopped.is_set():
            kept.keep(session.matrix, task, "local", top)
        for directory in (home, top):
            remove_tree(directory)
        build_root = tuple(sorted({Path(file).name for pins in self._pins(cell) for file in pins}))
        timings, headers = tally.close(cell.id, outcome), tally.costliest_headers(cell.id)
        return Done(task, error, build_root, plan and plan.summary(), timings, headers=headers)

    @contextmanager
    def enter(self, task: Task, top: Path, read: Mapping[str, Path]) -> Iterator[OpenRoot]:
        session, cell, home = self.session, task.cell, self.session.scratch / "cell"
        root = self.install([cell])[cell.id]
        sandbox = self._sandbox(task, root, home, top).plus(read=read)
        shared = broker.Broker(Budget(session.cores, session.memory), self._store())

        def run(argv: Sequence[str]) -> Outcome:
            return session.processes.run(sandbox.command(argv))

        with ExitStack() as stack:
            stack.enter_context(shared.serving(home / BROKER, self._served(cell, root, shared)))
            stack.callback(self._stop)
            yield OpenRoot(run, "python3", build_command(session.matrix, cell))

    def _served(self, cell: Cell, root: Sandbox, shared: broker.Broker) -> broker.Cell:
        """How the broker runs the compiles of a cell."""
        session, toolchain = self.session, self._toolchain(cell)

        def run(work: broker.Work, is_waiting: Callable[[], bool]) -> Product:
            return self.ptxas.product(cell, toolchain.compilers, work, partial(carry_out, work, is_waiting))

        def carry_out(work: broker.Work, is_waiting: Callable[[], bool]) -> Product:
            if self.cluster:
                return self.cluster.run(toolchain, work)
            start = partial(start_action, root, session.processes)
            return shared.run_here(session.scratch / "actions", start, work, is_waiting)

        return broker.Cell(toolchain.id, run)

    def _sandbox(self, task: Task, root: Sandbox, home: Path, top: Path) -> Sandbox:
        cores = self.session.cores + (self.cluster.slots if self.cluster else 0)
        sandbox = cell_sandbox(self.session, task, root, home, top, cores)
        sandbox = self.additions.added_to(sandbox, task.cell, home)
        if self.parts:
            sandbox = sandbox.plus(read={str(RECEIVED): self._received / part_files.PROJECT})
        return with_clock_ahead(sandbox, self.clock_ahead, home)

"""Compile one part's share of some cells. `kit/engine/parts` is the other half, inside each cell's sandbox."""

import logging
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from cukiln.backends.base import Session, Task
from cukiln.backends.local.backend import Local
from cukiln.backends.local.cluster import Cluster
from cukiln.backends.local.dealing import Call, Dealer, Part
from cukiln.backends.local.part_files import Head, UsedStore, used_since, write_part
from cukiln.backends.local.root import BROKER, build_command
from cukiln.backends.local.tally import Tally
from cukiln.common.cache import remove_tree
from cukiln.common.files import digest, write_json
from cukiln.common.outdir import PART_SUFFIX
from cukiln.common.text import clip, printable
from cukiln.kit.engine import broker, parts
from cukiln.kit.engine.budget import Budget
from cukiln.kit.pool import as_finished
from cukiln.matrix.model import Cell
from cukiln.toolchain import compile_cache
from cukiln.toolchain.sandbox import Sandbox

_MAX_SURVEYS = 4  # of one cell: a generator may be needed to build another
_CHEAP = 60  # CPU seconds of a generator that are always worth their time on every runner


class Share(msgspec.Struct, frozen=True):
    """What a part has done for one cell."""

    cell: str
    log: Path
    units: int  # that were this part's to compile
    of: int  # in all parts
    error: str | None = None  # why the cell's build gave no share


class PartResult(msgspec.Struct, frozen=True):
    file: Path
    shares: tuple[Share, ...]

    @property
    def exit_code(self) -> int:
        return int(any(share.error for share in self.shares))


class _Turn(NamedTuple):
    """The cells are dealt in order, whichever survey ends first."""

    task: Task
    earlier: Sequence[threading.Event]
    dealt: threading.Event


class _Survey:
    """Listens to one cell's build, and answers its survey. The values come from inside the sandbox."""

    def __init__(self, owner: "LocalPart", turn: _Turn, orders: Path, tally: Tally) -> None:
        self.owner, self.turn, self.orders, self.tally, self.cell = owner, turn, orders, tally, turn.task.cell
        self.at_once: set[str] = set()
        self.surveys = self.units = self.of = 0
        self.expected = self.calls = 0  # the calls that the recipe has announced, if it can, and those made since
        self.is_repeated = self.has_compiled = False

    def begin(self) -> None:
        self.surveys, self.expected, self.calls, self.is_repeated = self.surveys + 1, 0, 0, False
        write_json(self.orders / parts.AT_ONCE, sorted(self.at_once))

    def listen(self, event: str, values: list[Any]) -> None:
        if event == "surveyed":
            self._answer(*msgspec.convert(values, tuple[list[Call], set[str]]))
        elif event == "compiled":
            self.has_compiled = True
        elif event == "left":
            self._warn(
                f"{msgspec.convert(values, tuple[str])[0]} did not compile, and is left to the final `build --parts`"
            )
        elif self.turn.dealt.is_set() or event not in ("expect", "done"):
            self.tally.listen(self.cell.id, event, values)
        elif event == "expect":
            self.expected, self.calls = msgspec.convert(values, tuple[int, float])[0], 0
        else:
            self.calls += 1

    def _answer(self, calls: list[Call], needed: set[str]) -> None:
        mine: set[str] = set()
        if self._is_worth_repeating(calls, needed):
            self.at_once |= needed
            self.is_repeated = True
        else:
            if self.calls < self.expected:
                self._warn(
                    "its build cannot finish with placeholder objects; the final `build --parts` compiles what "
                    "this part did not reach"
                )
            for event in self.turn.earlier:
                event.wait()
            shares = self.owner.dealer.deal(self.owner.toolchain_for_dealing(self.cell), calls)
            mine = shares[self.owner.part.number - 1]
            self.units, self.of = len(mine), sum(map(len, shares))
            self.turn.dealt.set()
        write_json(self.orders / parts.SHARE, sorted(mine))

    def _is_worth_repeating(self, calls: list[Call], needed: set[str]) -> bool:
        """Whether to survey again, with the needed sources compiled at once.

        A build that runs most of what it has compiled is not generating code, but trying out its own product.
        """
        wanted = [call for call in calls if call.digest in needed - self.at_once]
        if not wanted or self.surveys == _MAX_SURVEYS or self.calls == self.expected:
            return False
        seconds = sum(call.seconds for call in wanted)
        return seconds <= max(_CHEAP, sum(call.seconds for call in calls) / 2) or self.expected - self.calls > len(
            wanted
        )

    def _warn(self, text: str) -> None:
        logging.getLogger(__name__).warning("%s: warning: %s", self.cell.id, printable(clip(text, 1000)))


class LocalPart(Local):
    def __init__(self, session: Session, part: Part, scheduler: str | None) -> None:
        super().__init__(session, scheduler, clock_ahead=0)
        self.part, self.dealer = part, Dealer(part.of)

    def stem(self, cells: Sequence[Cell]) -> str:
        """The start of the part's file names. It differs between shards, whose parts may be copied together."""
        return f"part-{self.part.number}-of-{self.part.of}-{digest([cell.id for cell in cells])[:8]}"

    def toolchain_for_dealing(self, cell: Cell) -> object:
        return self._toolchain(cell).id, cell.torch

    def with_own_compiles(self, cells: Sequence[Cell]) -> list[Cell]:
        """Leave out a cell that makes the very calls of an earlier one, as most that differ only in distro do."""
        first: dict[str, Cell] = {}
        for cell in cells:
            distro = cell.distro if self.session.matrix.package.spec else cell.target.format
            first.setdefault(digest(self._pins(cell), cell.archs, cell.options, distro), cell)
        return list(first.values())

    def compile(self, cells: Sequence[Cell], tasks: Sequence[Task], out: Path) -> PartResult:
        """The part's file is written however the run ends: what is in it is still saved for the last step."""
        session, file = self.session, out / f"{self.stem(cells)}{PART_SUFFIX}"
        roots = self.install([task.cell for task in tasks]) if tasks else {}
        head = Head(self.part.number, self.part.of, {cell.id: self.identity(cell) for cell in cells})
        store, project = (
            UsedStore(self._store()),
            compile_cache.directory(session.matrix, session.cache, session.scratch),
        )
        (started := session.scratch / "started").touch()  # by the file system's clock
        tally, shared = Tally(session.progress, 0), broker.Broker(Budget(session.cores, session.memory), store)
        dealt = [threading.Event() for _ in tasks]
        turns = [_Turn(task, dealt[:number], dealt[number]) for number, task in enumerate(tasks)]

        def share(turn: _Turn) -> Share:
            try:
                return self._share(turn, roots[turn.task.cell.id], shared, tally)
            finally:
                turn.dealt.set()

        def write() -> None:
            write_part(file, head, map(store.path, set(store.used)), used_since(project, started.stat().st_mtime))

        session.progress.note("Listing the compiles")
        with ExitStack() as stack:
            stack.callback(write)
            stack.callback(self._stop)
            self.cluster = Cluster(self.scheduler) if self.scheduler else None
            ended = stack.enter_context(closing(as_finished(share, turns, self.cells_at_once, self._stop)))
            shares = {done.cell: done for _, done in ended}
        return PartResult(file, tuple(shares[task.cell.id] for task in tasks))

    def _share(self, turn: _Turn, root: Sandbox, shared: broker.Broker, tally: Tally) -> Share:
        session, task, cell = self.session, turn.task, turn.task.cell
        home, top = session.scratch / "cells" / cell.id, session.scratch / "builds" / cell.id
        (orders := home / "orders").mkdir(parents=True)
        sandbox = self._sandbox(task, root, home, top).plus(read={str(parts.ORDERS): orders})
        survey = _Survey(self, turn, orders, tally)
        served = self._served(cell, root, shared)._replace(listen=survey.listen)
        with shared.serving(home / BROKER, served), task.log.open("wb") as log:
            while not survey.surveys or survey.is_repeated:
                if survey.surveys:
                    session.progress.note(
                        f"{cell.id} runs code that it compiles: compiling that code, and listing the compiles again"
                    )
                survey.begin()
                top.mkdir(parents=True)
                session.processes.run(sandbox.command(build_command(session.matrix, cell)), log)
                remove_tree(top)
        remove_tree(home)
        error = None if survey.has_compiled else "the build failed before its share was compiled"
        return Share(cell.id, task.log, survey.units, survey.of, error)

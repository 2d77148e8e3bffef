"""The broker: it hands out the job slots of a run, and runs and caches its actions.

On the `local` back end it runs outside the sandbox and trusts no call. It computes each cache key itself, from the
action and the inputs that it was really given, so a call cannot have anything stored under another action's key.
"""

from __future__ import annotations

import re
import select
import socket
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from shutil import rmtree
from typing import Any, NamedTuple

from .. import KitError
from ..process import INTERRUPTED, Outcome
from . import preload
from .budget import Budget
from .client import Action, Demand, Product, listen_at, receive, send, send_error
from .directory import Directory
from .outputs import first_damaged
from .snapshots import Snapshots, Start
from .store import Store, bundle, key_of, sha256, unbundle

SOCKET = "socket"
_KEY_FORMAT = 2  # raise it when results that were stored earlier must not be used
_ENVIRONMENT = {
    "LC_ALL": "C.UTF-8",
    "PWD": "/proc/self/cwd",  # what GCC records as its directory, wherever that is
    "TMPDIR": ".",  # so that the forks of a snapshot, each in its own directory, share no temporary file
}


class Work(NamedTuple):
    """An action that has to run."""

    key: str
    action: Action
    inputs: Mapping[str, bytes]
    demand: Demand
    toolchain: str = ""


def command_line(action: Action, library: Path | None) -> list[str]:
    """The action's command, with no other variables than its own and those that preload the library."""
    env = {**preload.environment(library), **_ENVIRONMENT, **action.env}
    return ["env", "-i", *(f"{name}={value}" for name, value in env.items()), *action.command]


def carry_out(work: Work, top: Path, start: Start) -> Product:
    """Run an action in a new directory under `top`."""
    path = top / work.key[:32]
    rmtree(path, ignore_errors=True)
    top.mkdir(parents=True, exist_ok=True)
    try:
        with Directory(path) as directory:
            directory.write(work.inputs)
            outcome = start(work.action, path)
            files = {} if outcome.code else directory.read(work.action.outputs)
        if damaged := first_damaged(files):
            said = f"{outcome.output}error: when writing output to {damaged}: it is cut short; is the disk full?\n"
            return Product(outcome._replace(code=1, output=said), {})
        return Product(outcome, files)
    finally:
        rmtree(path, ignore_errors=True)


def within(budget: Budget, demand: Demand, job: Callable[[], Product]) -> Product:
    """Run an action once a job slot is free."""
    products = []

    def run() -> Outcome:
        products.append(job())
        return products[-1].outcome

    budget.run(run, demand)
    return products[-1]


class Cell(NamedTuple):
    """What the calls on one socket are served with."""

    toolchain: str
    run: Callable[[Work, Callable[[], bool]], Product]  # is also told whether the call is still waiting
    listen: Callable[[str, list[Any]], None] = lambda _event, _values: None


@contextmanager
def _serving(directory: Path, answer: Callable[[socket.socket, BufferedIOBase], None]) -> Iterator[None]:
    closed = threading.Event()

    def handle(connection: socket.socket) -> None:
        with suppress(OSError), connection, connection.makefile("rwb") as stream:  # the call may have gone
            try:
                answer(connection, stream)
            except (KitError, OSError) as error:
                send_error(stream, str(error))
            except Exception:
                send_error(stream, f"the compile engine failed:\n{traceback.format_exc()}")

    def accept() -> None:
        while not closed.is_set():
            with suppress(OSError):
                threading.Thread(target=handle, args=[listener.accept()[0]], daemon=True).start()

    with listen_at(directory / SOCKET) as listener:
        (accepting := threading.Thread(target=accept, daemon=True)).start()
        try:
            yield
        finally:
            closed.set()
            listener.shutdown(socket.SHUT_RDWR)  # ends the wait in accept
            accepting.join()


def listening(directory: Path, listen: Callable[[str, list[Any]], None]) -> AbstractContextManager[None]:
    """Only listen to what calls report, on the socket in `directory`."""

    def answer(_connection: socket.socket, stream: BufferedIOBase) -> None:
        (_, *values), _ = receive(stream)
        listen(*values)
        send(stream, "done")

    return _serving(directory, answer)


class Broker:
    def __init__(self, budget: Budget, store: Store | None) -> None:
        self.budget, self.store = budget, store
        self._locks: dict[str, threading.Lock] = {}
        self._recurring: dict[str, Product] = {}  # kept in memory, also where there is no store
        self._snapshots, self._cells = Snapshots(budget), set[Path]()

    @contextmanager
    def serving(self, directory: Path, cell: Cell) -> Iterator[None]:
        """Answer calls on the socket in `directory`."""
        self._cells.add(directory)
        try:
            with _serving(directory, partial(self._answer, cell)):
                yield
        finally:
            self._cells.remove(directory)
            if not self._cells:
                self._snapshots.close()

    def _answer(self, cell: Cell, connection: socket.socket, stream: BufferedIOBase) -> None:
        def in_slot() -> Outcome:
            send(stream, "go")
            return Outcome(*receive(stream)[0])

        def is_waiting() -> bool:
            ended = select.poll()
            ended.register(connection)
            return not any(events & select.POLLHUP for _, events in ended.poll(0))

        (request, *values), _ = receive(stream)
        if request == "act":
            product = self._act(Action(*values[0]), _demand(values[1]), cell, stream, is_waiting)
            send(stream, [product.outcome, product.cached], product.files)
            return
        if request == "slot":
            self.budget.run(in_slot, _demand(values[0]))
        else:
            cell.listen(*values)
        send(stream, "done")

    def _act(
        self, action: Action, demand: Demand, cell: Cell, stream: BufferedIOBase, is_waiting: Callable[[], bool]
    ) -> Product:
        if any(not re.fullmatch(r"[^/\0]*[^/\0.]", name) for name in [*action.inputs, *action.outputs]):
            raise KitError("an action's files must have plain names")
        key = key_of(_KEY_FORMAT, cell.toolchain, action)
        with self._locks.setdefault(key, threading.Lock()):  # a call that wants the same waits, and finds it stored
            if key in self._recurring:
                return self._recurring[key]
            if self.store and (stored := self.store.get(key)):
                messages, files = unbundle(stored)
                return Product(Outcome(0, messages), files, cached=True)
            send(stream, "inputs")
            _, inputs = receive(stream)
            if {name: sha256(data) for name, data in inputs.items()} != action.inputs:
                raise KitError("a file changed while it was being compiled")
            product = cell.run(Work(key, action, inputs, demand, cell.toolchain), is_waiting)
            if product.outcome.code:  # never kept: it may come from a lack of memory or of disk space
                return product
            if self.store:
                with suppress(OSError):
                    self.store.put(key, bundle(product.outcome.output, product.files))
            if demand.recurs:
                self._recurring[key] = Product(Outcome(0, product.outcome.output), product.files, cached=True)
            return product

    def run_here(self, top: Path, start: Start, work: Work, is_waiting: Callable[[], bool]) -> Product:
        """Carry out an action in a job slot, unless its call has gone by then."""
        source = self._snapshots.expect(work.toolchain, work.action, dict(work.inputs))

        def job() -> Product:
            if not is_waiting():
                return Product(Outcome(INTERRUPTED), {})
            top.mkdir(parents=True, exist_ok=True)
            forked = source and self._snapshots.run(source, top, start)
            return forked if forked and not first_damaged(forked.files) else carry_out(work, top, start)

        return within(self.budget, work.demand, job)


def _demand(fields: list[Any]) -> Demand:
    kind, memory, seconds, since, recurs = fields
    return Demand(str(kind), int(memory), float(seconds), float(since), bool(recurs))

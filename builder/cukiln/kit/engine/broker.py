"""The broker: it gives the calls of a run their turns, and runs and stores their actions.

On the `local` back end it runs outside the sandbox and trusts no call. It names each result by a hash of the action and
of the inputs that it was really given, so a call cannot have anything stored under another action's name.
"""

from __future__ import annotations

import os
import re
import select
import socket
import threading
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
from .client import Action, Demand, Product, receive, send
from .store import Store, bundle, key_of, sha256, unbundle

SOCKET = "socket"
_ENVIRONMENT = {
    "LC_ALL": "C.UTF-8",
    "PWD": "/proc/self/cwd",  # what GCC records as its directory, wherever that is
}


class Work(NamedTuple):
    """An action that has to run."""

    key: str
    action: Action
    inputs: Mapping[str, bytes]
    demand: Demand


Start = Callable[[Action, Path], Outcome]  # runs an action's `command_line` in a directory


def command_line(action: Action, library: Path | None) -> list[str]:
    """The action's command, with no other variables than its own and those that preload the library."""
    env = {**preload.environment(library), **_ENVIRONMENT, **action.env}
    return ["env", "-i", *(f"{name}={value}" for name, value in env.items()), *action.command]


def carry_out(work: Work, top: Path, start: Start) -> Product:
    """Run an action in a new directory under `top`."""
    action, directory = work.action, top / work.key[:32]
    rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    try:
        for name, data in work.inputs.items():
            (directory / name).write_bytes(data)
        outcome = start(action, directory)
        made = [] if outcome.code else [directory / name for name in action.outputs]
        # A link could lead to any file of this machine.
        return Product(outcome, {p.name: p.read_bytes() for p in made if p.is_file() and not p.is_symlink()})
    finally:
        rmtree(directory, ignore_errors=True)


def within(budget: Budget, demand: Demand, job: Callable[[], Product]) -> Product:
    """Run an action once the budget has room for it."""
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
def listen_at(path: Path) -> Iterator[socket.socket]:
    """A listening socket. It is bound through its directory's descriptor, since its path may have only 107 bytes."""
    with socket.socket(socket.AF_UNIX) as listener:
        descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            listener.bind(f"/proc/self/fd/{descriptor}/{path.name}")
        finally:
            os.close(descriptor)
        listener.listen(socket.SOMAXCONN)
        yield listener


@contextmanager
def _serving(directory: Path, answer: Callable[[socket.socket, BufferedIOBase], None]) -> Iterator[None]:
    closed = threading.Event()

    def handle(connection: socket.socket) -> None:
        # A call that has gone, or sends nonsense, is left to itself.
        with suppress(OSError, ValueError, TypeError, LookupError), connection, connection.makefile("rwb") as stream:
            answer(connection, stream)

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
    """Take only what calls tell, on the socket in `directory`."""

    def answer(_connection: socket.socket, stream: BufferedIOBase) -> None:
        (_, *values), _ = receive(stream)
        listen(*values)
        send(stream, "done")

    return _serving(directory, answer)


class Broker:
    def __init__(self, budget: Budget, store: Store | None) -> None:
        self.budget, self.store = budget, store
        self._turns: dict[str, threading.Lock] = {}
        self._known: dict[str, Product] = {}  # failures, and products that recur

    @contextmanager
    def serving(self, directory: Path, cell: Cell) -> Iterator[None]:
        """Answer calls on the socket in `directory`."""
        with _serving(directory, partial(self._answer, cell)):
            yield

    def _answer(self, cell: Cell, connection: socket.socket, stream: BufferedIOBase) -> None:
        def turn() -> Outcome:
            send(stream, "go")
            return Outcome(*receive(stream)[0])

        def is_waiting() -> bool:
            ended = select.poll()
            ended.register(connection)
            return not any(events & select.POLLHUP for _, events in ended.poll(0))

        (request, *values), _ = receive(stream)
        if request == "act":
            try:
                product = self._act(Action(*values[0]), _demand(values[1]), cell, stream, is_waiting)
            except (KitError, OSError) as error:
                send(stream, str(error))
            else:
                send(stream, [product.outcome, product.cached], product.files)
            return
        if request == "room":
            self.budget.run(turn, _demand(values[0]))
        else:
            cell.listen(*values)
        send(stream, "done")

    def _act(
        self, action: Action, demand: Demand, cell: Cell, stream: BufferedIOBase, is_waiting: Callable[[], bool]
    ) -> Product:
        if any(not re.fullmatch(r"[^/\0]*[^/\0.]", name) for name in [*action.inputs, *action.outputs]):
            raise KitError("an action's files must have plain names")
        key = key_of(cell.toolchain, action)
        with self._turns.setdefault(key, threading.Lock()):  # a call that wants the same waits, and finds it stored
            if key in self._known:
                return self._known[key]
            if self.store and (stored := self.store.get(key)):
                messages, files = unbundle(stored)
                return Product(Outcome(0, messages), files, cached=True)
            send(stream, "inputs")
            _, inputs = receive(stream)
            if {name: sha256(data) for name, data in inputs.items()} != action.inputs:
                raise KitError("a file changed while it was being compiled")
            product = cell.run(Work(key, action, inputs, demand), is_waiting)
            if not product.outcome.code and self.store:
                self.store.put(key, bundle(product.outcome.output, product.files))
            if product.outcome.code not in (0, INTERRUPTED):
                self._known[key] = product
            elif demand.recurs and not product.outcome.code:
                self._known[key] = Product(Outcome(0, product.outcome.output), product.files, cached=True)
            return product

    def run_here(self, top: Path, start: Start, work: Work, is_waiting: Callable[[], bool]) -> Product:
        """Carry out an action within the budget, unless its call has gone by then."""
        dropped = Product(Outcome(INTERRUPTED), {})
        return within(self.budget, work.demand, lambda: carry_out(work, top, start) if is_waiting() else dropped)


def _demand(fields: list[Any]) -> Demand:
    kind, memory, seconds, since, recurs = fields
    return Demand(str(kind), int(memory), float(seconds), float(since), bool(recurs))

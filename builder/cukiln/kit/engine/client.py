"""A call's side of the broker, and the values that pass between the two."""

from __future__ import annotations

import os
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import Any, NamedTuple

from ..process import Outcome
from .store import bundle, unbundle

MAX_MESSAGE = 4 << 30


class Demand(NamedTuple):
    """What a job needs of its slot. It steers the order of jobs, and never their results."""

    kind: str  # jobs of one kind correct each other's estimates
    memory: int  # MiB
    seconds: float = 0.0  # of the whole call, where a planner knows them: long calls go first
    since: float = 0.0  # when the call began: then the older ones do
    recurs: bool = False  # other calls will want the same result


class Action(NamedTuple):
    """A command that reads only the toolchain and its inputs, in a directory that holds nothing else."""

    command: list[str]
    env: dict[str, str]
    inputs: dict[str, str]  # file name -> sha256
    outputs: list[str]


class Product(NamedTuple):
    """What an action gave."""

    outcome: Outcome
    files: dict[str, bytes]
    cached: bool = False


def send(stream: BufferedIOBase, facts: Any, files: Mapping[str, bytes] | None = None) -> None:
    message = bundle(facts, files or {})
    stream.write(len(message).to_bytes(8, "big"))
    stream.write(message)
    stream.flush()


def receive(stream: BufferedIOBase) -> tuple[Any, dict[str, bytes]]:
    size = int.from_bytes(stream.read(8), "big")
    if not 0 < size <= MAX_MESSAGE or len(message := stream.read(size)) < size:
        raise ConnectionError("the compile engine's connection ended")
    facts, files = unbundle(message)
    if isinstance(facts, dict):
        raise OSError(facts["error"])
    return facts, files


def send_error(stream: BufferedIOBase, text: str) -> None:
    """The other side's `receive` raises it."""
    send(stream, {"error": text})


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


class Client:
    """Safe to share between threads: each request has a connection of its own."""

    def __init__(self, address: str) -> None:
        self.address = address

    @contextmanager
    def _request(self, *facts: object) -> Iterator[BufferedIOBase]:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(self.address)
            with connection.makefile("rwb") as stream:
                send(stream, facts)
                yield stream

    def act(self, action: Action, demand: Demand, inputs: Callable[[], Mapping[str, bytes]]) -> Product:
        """Get an action's result. Its inputs are asked for only if it has to run."""
        with self._request("act", action, demand) as stream:
            facts, files = receive(stream)
            if facts == "inputs":
                send(stream, None, inputs())
                facts, files = receive(stream)
        return Product(Outcome(*facts[0]), files, facts[1])

    def in_job_slot(self, job: Callable[[], Outcome], demand: Demand) -> Outcome:
        """Run a job here, once a job slot is free. If it is killed for memory, it is run a second time."""
        with self._request("slot", demand) as stream:
            while receive(stream)[0] == "go":
                outcome = job()
                send(stream, outcome)
        return outcome

    def tell(self, event: str, *values: object) -> None:
        """Report progress: `expect` calls, a `part` of a call, its `headers`, a call `done`, or a `warning`."""
        with self._request("tell", event, values) as stream:
            receive(stream)

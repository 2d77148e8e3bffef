"""Parse the headers that several CUDA sources share only once.

nvcc has no precompiled headers. But cicc and cudafe++ read their input in order, and write nothing until they have
read it all. A *snapshot* is such a process, paused part-way through its input (`snapshot.c`). An action with the same
command, whose input starts with the same bytes, runs in a fork of it. The fork is in the very state that a plain run
would reach, so no result and no cache key depends on snapshots. If one fails, the action runs in the plain way.

`anonymous.py` makes the commands and the starts of different sources equal.
"""

from __future__ import annotations

import hashlib
import os
import socket
import struct
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from shutil import rmtree
from typing import NamedTuple

from ..compiler.listing import CICC, CUDAFE
from ..process import Outcome
from .budget import Budget
from .client import Action, Product, listen_at
from .directory import Directory
from .store import key_of

Start = Callable[[Action, Path], Outcome]  # runs an action in a directory

_BLOCK = 32 << 10  # inputs are compared, and paused, at multiples of this many bytes
_MIN_BLOCKS = 16  # a snapshot must spare at least so many, to be worth its fork and its memory
_REQUEST, _REPORT = struct.Struct("=q24s"), struct.Struct("=qqq")  # as in snapshot.c
_MESSAGES = "messages"


class Source(NamedTuple):
    """An action that can run in a fork."""

    action: Action
    name: str  # of the preprocessed source among its inputs
    inputs: dict[str, bytes]
    starts: list[bytes]  # for each block, a hash of the command and of the text up to the block's end


def _reported(connection: socket.socket) -> Outcome:
    data = connection.recv(_REPORT.size, socket.MSG_WAITALL)
    if len(data) < _REPORT.size:
        raise ConnectionError("a snapshot has ended")
    status, microseconds, memory = _REPORT.unpack(data)
    return Outcome(int(status != 0), cpu_seconds=microseconds / 1e6, memory=memory >> 10)


class _Snapshot:
    def __init__(self) -> None:
        self.users, self.last_used = 0, 0.0
        self.made = threading.Event()
        self.cost: Outcome | None = None  # what it took to get here, with all messages so far; None if that failed
        self._files = ExitStack()
        self._process: threading.Thread | None = None

    def make(self, source: Source, blocks: int, base: _Snapshot | None, top: Path, start: Start) -> None:
        """Pause a fork of `base`, or else a new process, after so many blocks."""
        name, size = os.urandom(8).hex(), blocks * _BLOCK
        try:
            made = Directory(name, base.directory) if base else Directory(top / name)
            self.directory: Directory = self._files.enter_context(made)
            made.write({source.name: source.inputs[source.name][:size]})
            self._listener = self._files.enter_context(listen_at(Path(f"/proc/self/fd/{made.descriptor}/socket")))
            self._listener.settimeout(0.1)
            run = partial(base._fork, name, size) if base else partial(_start_paused, source, size, top / name, start)
            self._process = threading.Thread(target=_quietly, args=[run], daemon=True)
            self._process.start()
            with self._connection() as (_, cost):
                self.cost = cost._replace(output=(base.messages if base else "") + _messages(made))
        except OSError:
            self.close()
        finally:
            self.made.set()

    @property
    def messages(self) -> str:
        return self.cost.output if self.cost else ""

    @contextmanager
    def _connection(self) -> Iterator[tuple[socket.socket, Outcome]]:
        """The paused process connects anew for each request, and first reports what it has used."""
        while self._process and self._process.is_alive():
            try:
                connection, _ = self._listener.accept()
            except socket.timeout:
                continue
            with connection:
                yield connection, _reported(connection)
            return
        raise ConnectionError("a snapshot has ended")

    def _fork(self, directory: str, pause_at: int) -> Outcome:
        with self._connection() as (connection, _):
            connection.sendall(_REQUEST.pack(pause_at, directory.encode()))
            return _reported(connection)

    def run(self, source: Source) -> Product:
        name = os.urandom(8).hex()
        with Directory(name, self.directory) as directory:
            directory.write(source.inputs)
            outcome = self._fork(name, pause_at=-1)
            outcome = outcome._replace(output=self.messages + _messages(directory))
            return Product(outcome, directory.read(source.action.outputs))

    def close(self) -> None:
        """The process ends once its forks have."""
        self._files.close()

    def join(self) -> None:
        if self._process:
            self._process.join(timeout=2)  # longer only if a fork still compiles for a call that has gone


def _start_paused(source: Source, size: int, directory: Path, start: Start) -> Outcome:
    (unread,) = source.inputs.keys() - {source.name}
    env = {"KIT_SNAPSHOT_INPUT": source.name, "KIT_SNAPSHOT_AT": str(size), "KIT_SNAPSHOT_UNREAD": unread}
    try:
        return start(source.action._replace(env={**source.action.env, **env}), directory)
    finally:
        rmtree(directory, ignore_errors=True)


def _quietly(run: Callable[[], object]) -> None:
    with suppress(OSError):
        run()


def _messages(directory: Directory) -> str:
    return directory.read([_MESSAGES]).get(_MESSAGES, b"").decode(errors="replace")


class Snapshots:
    """The snapshots of a run. They take at most half of its memory, and give way to any job that needs it."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        budget.make_room = self._make_room
        self._seen: Counter[bytes] = Counter()  # how many actions, ended or waiting, have each start
        self._snapshots: dict[bytes, _Snapshot] = {}
        self._lock = threading.Lock()

    def expect(self, toolchain: str, action: Action, inputs: dict[str, bytes]) -> Source | None:
        """Note an action that waits for a job slot, so that those before it leave a snapshot for it."""
        names = [name for name in inputs if name.endswith(".ii")]
        if Path(action.command[0]).name not in (CICC, CUDAFE) or len(names) != 1 or len(inputs) != 2:
            return None
        text, starts = memoryview(inputs[names[0]]), []
        digest = hashlib.sha256(key_of(toolchain, action._replace(inputs=dict.fromkeys(inputs, ""))).encode())
        for end in range(_BLOCK, len(text), _BLOCK):
            digest.update(text[end - _BLOCK : end])
            starts.append(digest.digest())
        with self._lock:
            self._seen.update(starts)
        return Source(action, names[0], inputs, starts)

    def run(self, source: Source, top: Path, start: Start) -> Product | None:
        """Run an action in a fork, with new snapshots in `top`. None means that it must run in the plain way."""
        started, cpu_seconds, base = time.time(), 0.0, None
        path = self._plan(source)
        try:
            for blocks, snapshot, is_new in path:
                if is_new:
                    snapshot.make(source, blocks, base, top, start)
                    cpu_seconds += snapshot.cost.cpu_seconds if snapshot.cost else 0
                snapshot.made.wait()
                if not snapshot.cost:
                    break
                base = snapshot
            product = base.run(source) if base else None
        except OSError:
            return None
        finally:
            with self._lock:
                for _, snapshot, is_new in path:
                    snapshot.users, snapshot.last_used = snapshot.users - 1, time.monotonic()
                    if is_new:
                        snapshot.made.set()
        if not product or product.outcome.code or len(product.files) < len(source.action.outputs):
            return None
        cpu_seconds += product.outcome.cpu_seconds
        outcome = product.outcome._replace(started=started, seconds=time.time() - started, cpu_seconds=cpu_seconds)
        return product._replace(outcome=outcome)

    def _plan(self, source: Source) -> list[tuple[int, _Snapshot, bool]]:
        """The deepest snapshot that there is, and then a new one wherever other sources part from this one.

        A snapshot that failed stays listed, so that nothing at or beyond it is tried again.
        """
        with self._lock:
            path: list[tuple[int, _Snapshot, bool]] = []
            end = len(source.starts)
            for blocks, start in enumerate(source.starts, 1):
                if snapshot := self._snapshots.get(start):
                    if snapshot.made.is_set() and not snapshot.cost:
                        end = blocks - 1
                        break
                    path = [(blocks, snapshot, False)]
            counts = [*(self._seen[start] for start in source.starts), 0]
            for blocks in range(1, end + 1):
                is_parting = counts[blocks - 1] > max(counts[blocks], 1)
                if is_parting and blocks >= (path[-1][0] if path else 0) + _MIN_BLOCKS:
                    self._snapshots[source.starts[blocks - 1]] = new = _Snapshot()
                    path.append((blocks, new, True))
            for _, snapshot, _ in path:
                snapshot.users += 1
            return path

    def _make_room(self, free: float) -> list[_Snapshot]:
        """End idle snapshots, the longest unused first, until the others fit into so many MiB."""
        room, ended = min(free, self.budget.memory / 2), []
        with self._lock:
            for start, snapshot in sorted(self._snapshots.items(), key=lambda item: -item[1].last_used):
                if snapshot.cost and not snapshot.users:
                    if snapshot.cost.memory <= room:
                        room -= snapshot.cost.memory
                    else:
                        ended.append(self._snapshots.pop(start))
                        snapshot.close()
        return ended

    def close(self) -> None:
        for snapshot in self._make_room(-1):
            snapshot.join()

"""Write matrix.lock."""

from contextlib import suppress
from pathlib import Path

from cukiln.backends import open_backend
from cukiln.backends.base import Session
from cukiln.common.cache import scratch_dir
from cukiln.errors import InputError
from cukiln.kit.cpu import this_cpu
from cukiln.matrix.model import Matrix
from cukiln.matrix.support import BackendName, refusal
from cukiln.toolchain.lockfile import Lock


def lock_matrix(matrix: Matrix, *, backend: BackendName = "local", update: bool = False, locked: bool = False) -> Path:
    """Pin whatever the back end's cells still lack. `update` solves everything anew, and moves the date to today."""
    with Lock(matrix, locked=locked, update=update).in_use() as lock, scratch_dir() as scratch:
        builder = open_backend(backend, Session(matrix, lock, scratch, cores=1, memory=0))
        lock.patches()
        if not update:
            lock.check_tags()
        elif lock.path.exists():
            with suppress(InputError):  # an update is also the way to replace a damaged lock
                Lock(matrix, write=False).check_tags("the lock now pins the new commit")
        lock.source()
        lock.sources()
        for cell in matrix.cells:
            if not refusal(cell, backend) and (backend != "container" or cell.cpu == this_cpu()):
                builder.pin(cell)
        if update:
            lock.save()
    return lock.path

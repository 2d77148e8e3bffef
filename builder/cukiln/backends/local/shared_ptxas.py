"""Let the CPUs of one matrix share ptxas's results.

The broker's cache keys hold the whole toolchain, so by them two CPUs share nothing. That is right for cicc, which
reads the host's headers and follows its `char`. But where it writes the same PTX for both, ptxas need run only once.
"""

import os
import threading
from collections.abc import Callable
from contextlib import suppress

from cukiln.common.files import digest
from cukiln.kit.compiler.listing import PTXAS
from cukiln.kit.engine.broker import Work
from cukiln.kit.engine.client import Product
from cukiln.kit.engine.store import Store, bundle, key_of, unbundle
from cukiln.kit.process import Outcome
from cukiln.matrix.model import Cell, Matrix
from cukiln.toolchain import conda

_PACKAGE = "cuda-nvcc-tools"  # has ptxas


class SharedPtxas:
    """Safe to share between threads."""

    def __init__(self, matrix: Matrix, store: Store) -> None:
        self._store, self._is_used = store, len({cell.cpu for cell in matrix.cells}) > 1
        # The rest of a toolchain could tamper with ptxas, so only the matrix that chose it gets these results.
        self._project = digest(os.fsencode(matrix.path.resolve()))
        self._locks: dict[str, threading.Lock] = {}

    def product(self, cell: Cell, pins: conda.Pins, work: Work, run: Callable[[], Product]) -> Product:
        """What `run` makes of an action that the broker's cache lacks, unless another CPU's cell has made it."""
        program, *arguments = work.action.command
        if not self._is_used or program.rpartition("/")[2] != PTXAS:
            return run()
        ptxas = [sha256 for file, sha256 in pins.items() if f"/{_PACKAGE}-" in file]
        # Paths lead to ptxas through the CPU's directory of the toolkit.
        command = [program.replace(cell.cpu.toolkit, ""), *arguments]
        env = {name: value.replace(cell.cpu.toolkit, "") for name, value in work.action.env.items()}
        key = key_of(self._project, ptxas, work.action._replace(command=command, env=env))
        with self._locks.setdefault(key, threading.Lock()):
            if stored := self._store.get(key):
                messages, files = unbundle(stored)
                return Product(Outcome(0, messages), files, cached=True)
            product = run()
            if not product.outcome.code:
                with suppress(OSError):
                    self._store.put(key, bundle(product.outcome.output, product.files))
            return product

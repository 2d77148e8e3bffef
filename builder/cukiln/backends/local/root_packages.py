"""The conda packages of a cell's build root: its toolchain, and what a packager's own spec requires."""

import re

from msgspec.structs import replace

from cukiln.backends.local.spec_query import needs_of
from cukiln.matrix.facts import MIN_GCC
from cukiln.matrix.model import Cell
from cukiln.toolchain import conda, environments
from cukiln.toolchain.lockfile import Lock

_END_OF_NAME = re.compile(r"[\s<>=!~]")  # in a conda spec


def root_pins(lock: Lock, cell: Cell) -> conda.Pins:
    return lock.environment(root_specs(lock, cell))


def root_specs(lock: Lock, cell: Cell) -> list[str]:
    needs = needs_of(lock, cell)
    usable = [gcc for gcc in needs.gcc if MIN_GCC <= gcc <= cell.toolkit.max_gcc]
    if usable and not cell.options.gcc:
        cell = replace(cell, options=replace(cell.options, gcc=max(usable)))
    specs = environments.root_specs(lock.matrix, cell)
    named = {_END_OF_NAME.split(spec)[0] for spec in specs}
    return [*specs, *(spec for spec in needs.conda if _END_OF_NAME.split(spec)[0] not in named)]

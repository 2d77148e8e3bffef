"""The conda packages of a cell's build root: its toolchain, and what a packager's own spec requires."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from cukiln.backends.local.spec_query import needs_of
from cukiln.errors import MachineError
from cukiln.matrix.facts import MIN_GCC
from cukiln.matrix.model import Cell
from cukiln.toolchain import conda, environments
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.spec_needs import namesake


def root_pins(lock: Lock, cell: Cell) -> conda.Pins:
    return lock.environment(root_specs(lock, cell), partial(_solve, _from_spec(lock, cell)))


def root_specs(lock: Lock, cell: Cell) -> list[str]:
    return [*_from_matrix(lock, cell), *_from_spec(lock, cell)]


def left_out(lock: Lock, cell: Cell) -> list[str]:
    """The spec's requirements that the channel lacks, or that conflict with the cell's toolchain."""
    needs = needs_of(lock, cell)
    pinned = {file.partition("/")[2].rsplit("-", 2)[0] for file in root_pins(lock, cell)}
    unknown = [name for name in needs.unknown if namesake(name) not in pinned]
    return [*unknown, *(spec for spec in needs.conda if _name(spec) not in pinned)]


def _solve(wishes: Sequence[str], specs: Sequence[str]) -> conda.Pins:
    """Solve the environment, dropping any `wishes` that cannot be met. Specs often require more than they use."""
    try:
        return conda.solve(specs)
    except MachineError:
        if not wishes:
            raise
    chosen = [spec for spec in specs if spec not in wishes]
    pins = conda.solve(chosen)
    for wish in wishes:
        with suppress(MachineError):
            pins = conda.solve([*chosen, wish])
            chosen.append(wish)
    return pins


def _name(spec: str) -> str:
    return re.split(r"[\s<>=!~]", spec)[0]


def _from_spec(lock: Lock, cell: Cell) -> list[str]:
    named = set(map(_name, _from_matrix(lock, cell)))
    needs = needs_of(lock, cell)
    wanted = dict.fromkeys([*needs.conda, *filter(None, map(namesake, needs.unknown))])
    return [spec for spec in wanted if _name(spec) not in named]


def _from_matrix(lock: Lock, cell: Cell) -> list[str]:
    """The toolchain, with the GCC that the spec requires unless the matrix asks for one."""
    needs = needs_of(lock, cell)
    usable = [gcc for gcc in needs.gcc if MIN_GCC <= gcc <= cell.toolkit.max_gcc]
    if usable and not cell.options.gcc:
        cell = replace(cell, options=replace(cell.options, gcc=max(usable)))
    return environments.root_specs(lock.matrix, cell)

"""The conda packages of a cell's build root: its toolchain, and what a packager's own spec requires."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from cukiln.backends.local.spec_query import needs_of
from cukiln.errors import MachineError
from cukiln.kit.cpu import Cpu
from cukiln.matrix.facts import MIN_GCC
from cukiln.matrix.model import Cell
from cukiln.matrix.support import BUILDER
from cukiln.toolchain import conda, environments
from cukiln.toolchain.cross.nvidia import is_replaced
from cukiln.toolchain.cross.pins import cross_pins
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.spec_needs import namesake


def root_pins(lock: Lock, cell: Cell) -> conda.Pins:
    specs, solve = root_specs(lock, cell), partial(_solve, _from_spec(lock, cell))
    if cell.cpu != BUILDER:
        return cross_pins(lock, cell, specs, solve)
    return lock.environment(specs, partial(solve, BUILDER))


def root_specs(lock: Lock, cell: Cell) -> list[str]:
    return [*_from_matrix(lock, cell), *_from_spec(lock, cell)]


def left_out(lock: Lock, cell: Cell) -> list[str]:
    """The spec's requirements that the channel lacks, or that conflict with the cell's toolchain."""
    needs = needs_of(lock, cell)
    pinned = {file.partition("/")[2].rsplit("-", 2)[0] for file in root_pins(lock, cell)}
    if cell.cpu != BUILDER:  # these come under other names
        pinned |= {name for name in map(conda.spec_name, needs.conda) if is_replaced(name) or "_impl_" in name}
    unknown = [name for name in needs.unknown if namesake(name) not in pinned]
    return [*unknown, *(spec for spec in needs.conda if conda.spec_name(spec) not in pinned)]


def _solve(wishes: Sequence[str], cpu: Cpu, specs: Sequence[str]) -> conda.Pins:
    """Solve the environment, dropping any `wishes` that cannot be met. Specs often require more than they use."""
    try:
        return conda.solve(specs, cpu)
    except MachineError:
        if not wishes:
            raise
    chosen = [spec for spec in specs if spec not in wishes]
    pins = conda.solve(chosen, cpu)
    for wish in (one for one in wishes if one in specs):
        with suppress(MachineError):
            pins = conda.solve([*chosen, wish], cpu)
            chosen.append(wish)
    return pins


def _from_spec(lock: Lock, cell: Cell) -> list[str]:
    named = set(map(conda.spec_name, _from_matrix(lock, cell)))
    needs = needs_of(lock, cell)
    wanted = dict.fromkeys([*needs.conda, *filter(None, map(namesake, needs.unknown))])
    return [spec for spec in wanted if conda.spec_name(spec) not in named]


def _from_matrix(lock: Lock, cell: Cell) -> list[str]:
    """The toolchain, with the GCC that the spec requires unless the matrix asks for one."""
    needs = needs_of(lock, cell)
    usable = [gcc for gcc in needs.gcc if MIN_GCC <= gcc <= cell.toolkit.max_gcc]
    if usable and not cell.options.gcc:
        cell = replace(cell, options=replace(cell.options, gcc=max(usable)))
    return environments.root_specs(lock.matrix, cell)

"""A kernel and its control flow, reduced to what is needed to tell if it is dead. SASS and PTX both map to it."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Literal, NamedTuple

import msgspec


class Kernel(msgspec.Struct, frozen=True, kw_only=True):
    """One kernel compiled for one architecture. PTX has no resource figures: the driver assigns them."""

    name: str  # the symbol, mangled
    arch: str  # sm_90a
    code: Literal["sass", "ptx"]  # "ptx" only where the file has no SASS of this kernel for this arch
    file: str  # the path inside the package, without the package's name
    size: int  # bytes of code
    digest: str  # of the code; equal digests mean identical instructions
    registers: int | None = None
    shared_memory: int | None = None  # static bytes per block
    stack: int | None = None  # bytes per thread: spills, local arrays and call frames
    dead: bool = False
    dead_reason: str | None = None  # completes "This kernel ..."


class Op(Enum):
    WRITE = auto()  # to memory that outlives the kernel
    OPAQUE = auto()  # a call into code that cannot be seen from here
    PRINT = auto()
    TRAP = auto()
    ASSERT = auto()  # the call that reports a failed assertion
    EXIT = auto()
    JUMP = auto()
    CALL = auto()  # of a subroutine inside the kernel
    PUSH = auto()  # names a place that a later RESUME may go to
    RESUME = auto()  # a return, or the end of a divergent region before sm_70
    COMPUTED = auto()  # a jump to an address held in a register


class Instruction(NamedTuple):
    address: int
    op: Op
    always: bool  # not under a predicate
    target: int = 0


class Body(NamedTuple):
    """What one kernel's code contains."""

    ops: frozenset[Op]
    tensor: bool  # has tensor-core instructions
    ignores_parameters: bool  # has parameters and reads none; computed only for a kernel with no effect
    steps: Sequence[Instruction]  # filled only where it can trap

    @property
    def has_effect(self) -> bool:
        return bool(self.ops & EFFECTS)

    @property
    def can_trap(self) -> bool:
        return bool(self.ops & FAILURES)


EFFECTS = frozenset({Op.WRITE, Op.OPAQUE})
DRIVER_CALLS = {"vprintf": Op.PRINT, "__assertfail": Op.ASSERT}
FAILURES = frozenset({Op.TRAP, Op.ASSERT})

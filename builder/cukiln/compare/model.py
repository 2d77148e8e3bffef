"""What `compare` returns."""

from typing import Literal, get_args

from msgspec import Struct

# Worst first.
Kind = Literal[
    "failed",
    "tests",
    "wrong",
    "dead",
    "lost",
    "slower",
    "findings",
    "spills",
    "registers",
    "size",
    "faster",
    "added",
    "fixed",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
GATES = KINDS[: KINDS.index("faster")]  # the kinds that --fail-on accepts

TimingVerdict = Literal["slower", "faster", "unsure", "same"]


class Change(Struct, frozen=True, kw_only=True):
    kind: Kind
    worse: bool
    cell: str
    arch: str | None = None
    kernel: str | None = None
    text: str
    weight: float = 0  # orders the changes of one kind


class ArchFigures(Struct, frozen=True):
    kernels: int
    size: int  # bytes of GPU code
    max_registers: int
    max_stack: int  # bytes per thread, spills among them
    compile_seconds: float | None


class ArchComparison(Struct, frozen=True, kw_only=True):
    cell: str
    arch: str
    before: ArchFigures | None
    after: ArchFigures | None
    added: int
    lost: int
    identical: int  # kernels with the same instructions on both sides
    changed: int


class TimingComparison(Struct, frozen=True, kw_only=True):
    cell: str
    arch: str | None
    kernel: str
    problem: str
    before: float  # milliseconds
    after: float
    effect: float  # 0.03 is 3% slower
    low: float  # the effect's 95% interval
    high: float
    q: float  # the lowest false discovery rate at which the difference counts
    verdict: TimingVerdict
    identical_sass: bool


class Verdicts(Struct, frozen=True):
    """What `cukiln test` says of a cell on each side, in words."""

    cell: str
    before: str
    after: str


class Comparison(Struct, frozen=True, kw_only=True):
    min_effect: float
    fdr: float
    changes: tuple[Change, ...]  # worst first
    archs: tuple[ArchComparison, ...]
    timings: tuple[TimingComparison, ...]
    notes: tuple[str, ...]  # what could not be compared
    tests: tuple[Verdicts, ...] = ()  # of the cells that were tested on either side

    def regressions(self, kinds: tuple[str, ...] = GATES) -> list[Change]:
        return [change for change in self.changes if change.worse and change.kind in kinds]

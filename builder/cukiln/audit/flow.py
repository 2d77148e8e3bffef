"""A kernel's control flow, reduced to what decides whether it can do its job. SASS and PTX both map to it."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

_MAX_LOOP_WORK = 5_000_000  # loops times steps; real kernels stay far below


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


class Step(NamedTuple):
    address: int
    op: Op
    always: bool  # not under a predicate
    target: int = 0


class Body(NamedTuple):
    """What one kernel's code contains."""

    ops: frozenset[Op]
    tensor: bool  # has tensor-core instructions
    ignores_parameters: bool  # takes some and reads none; worked out only where it has no effect
    steps: Sequence[Step]  # filled only where it can trap

    @property
    def has_effect(self) -> bool:
        return bool(self.ops & EFFECTS)

    @property
    def can_trap(self) -> bool:
        return bool(self.ops & FAILURES)


EFFECTS = frozenset({Op.WRITE, Op.OPAQUE})
DRIVER_CALLS = {"vprintf": Op.PRINT, "__assertfail": Op.ASSERT}
FAILURES = frozenset({Op.TRAP, Op.ASSERT})


class Flow:
    """The graph of a kernel's steps. Where a jump's target is uncertain it has too many edges, never too few."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = steps
        addresses = [step.address for step in steps]
        end, resume, anywhere = range(len(steps), len(steps) + 3)
        self.edges: list[list[int]] = [[] for _ in steps] + [[], [], list(range(end))]
        self.back_edges: list[tuple[int, int]] = []
        for node, step in enumerate(steps):
            target = bisect_left(addresses, step.target)
            leaves = {Op.JUMP: [target], Op.CALL: [target], Op.RESUME: [resume], Op.COMPUTED: [anywhere], Op.EXIT: []}
            self.edges[node] += leaves.get(step.op, [])
            if step.op not in leaves or not step.always:
                self.edges[node].append(node + 1)
            if step.op in (Op.CALL, Op.PUSH):
                self.edges[resume].append(node + 1 if step.op is Op.CALL else target)
            if step.op is Op.JUMP and step.target < step.address:
                self.back_edges.append((node, target))

    def _nodes(self, ops: Collection[Op], *, always: bool = False) -> set[int]:
        return {node for node, step in enumerate(self.steps) if step.op in ops and (step.always or not always)}

    def _reach(self, starts: Iterable[int], walls: Collection[int], *, forward: bool = False) -> set[int]:
        seen: set[int] = set()
        todo = list(starts)
        while todo:
            node = todo.pop()
            if node not in seen and node not in walls:
                seen.add(node)
                todo += [to for to in self.edges[node] if to > node or not forward]
        return seen

    def always_fails(self) -> bool:
        """Whether a trap lies before every write or, in a kernel that writes nothing, before every exit."""
        goals = self._nodes(EFFECTS) or self._nodes({Op.EXIT})
        return goals.isdisjoint(self._reach([0], self._nodes(FAILURES, always=True)))

    def has_trapping_loop(self) -> bool:
        """Whether some loop that is meant to end cannot go round once without a trap, and has no clean twin."""
        traps = self._nodes({Op.TRAP}, always=True)
        if not traps or len(self.back_edges) * len(self.steps) > _MAX_LOOP_WORK:
            return False
        exits, reachable = self._nodes({Op.EXIT}), self._reach([0], ())
        heads = {  # of loops, as opposed to jumps back from a rarely taken path
            head for latch, head in self.back_edges if latch in reachable and latch not in self._reach([0], {head})
        }
        clean = {head for head in heads if head in self._reach(self.edges[head], traps)}
        after = {head: self._reach([head], (), forward=True) for head in heads}
        # The optimiser splits `for (...) { if (bad) trap; work }` into a trapping loop and a clean one beside it.
        return any(
            not exits.isdisjoint(self._reach([head], ()))
            and all(other in after[head] or head in after[other] for other in clean)
            for head in heads - clean
        )

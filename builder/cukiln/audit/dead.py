"""Decide whether a kernel is dead: it loads and launches, but cannot do what it was written for."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from cukiln.formats.kernels import EFFECTS, FAILURES, Body, Instruction, Op

# CUTLASS launches every operation through one of three templates, whose argument names the operation's class.
_CUTLASS_LAUNCHER = re.compile(r"_ZN7cutlass(?:6Kernel|7Kernel2|13device_kernel)I")
_TENSOR_OPERATION = re.compile(r"^\d+cutlass\w{0,24}tensorop_|\d(?:Sparse)?Mma[A-Za-z]{0,24}TensorOp(?:FastF32)?I")
_TENSOR_ATOM = re.compile(r"8MMA_AtomI.{0,40}?\dSM\d+(?:_MMA|_\d+x\d+x(?!1_)|GMMA|BLOCKSCALED)")  # k = 1 is SIMT


_MAX_LOOP_WORK = 5_000_000  # loops times instructions; real kernels stay far below this


class Flow:
    """A kernel's control-flow graph. Where a jump's target is uncertain, every possible edge is included."""

    def __init__(self, steps: Sequence[Instruction]) -> None:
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
        """Whether every path traps before its first write or, in a kernel that writes nothing, before it exits."""
        goals = self._nodes(EFFECTS) or self._nodes({Op.EXIT})
        return goals.isdisjoint(self._reach([0], self._nodes(FAILURES, always=True)))

    def has_trapping_loop(self) -> bool:
        """Whether a loop that is meant to end traps on every pass, and has no counterpart without the trap."""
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


class Verdict(NamedTuple):
    """What one kernel's code shows by itself, and the facts needed to compare it with its builds for other archs."""

    reason: str | None = None
    writes: bool = False
    is_stub: bool = False  # ignores its parameters and has no effect
    clean_tensor: bool = False  # uses tensor cores and cannot trap
    bare_trap: bool = False  # can trap, and has neither tensor-core instructions nor a loop that could replace them


def judge(name: str, body: Body | None) -> Verdict:
    if body is None:
        return Verdict()
    flow = Flow(body.steps)
    no_tensor = not body.tensor and Op.OPAQUE not in body.ops
    is_stub = body.ignores_parameters and not body.has_effect
    reason = None
    if body.can_trap and flow.always_fails():
        reason = "traps before it can do any work"
    elif is_stub and Op.PRINT in body.ops:
        reason = "ignores its parameters and only prints a message"
    elif is_stub and _CUTLASS_LAUNCHER.match(name):  # outside CUTLASS, an empty kernel may be deliberate
        reason = "is a CUTLASS operation with an empty body"
    elif no_tensor and flow.has_trapping_loop():
        reason = "traps on every pass through a loop"
    elif no_tensor and _is_tensor_operation(name):
        reason = "is a tensor-core operation with no tensor-core instruction"
    return Verdict(
        reason,
        writes=Op.WRITE in body.ops,
        is_stub=is_stub,
        clean_tensor=body.tensor and not body.can_trap,
        bare_trap=no_tensor and body.can_trap and not flow.back_edges,
    )


def _is_tensor_operation(name: str) -> bool:
    launcher = _CUTLASS_LAUNCHER.match(name)
    operation = name[launcher.end() :] if launcher else ""
    return bool(_TENSOR_OPERATION.search(operation) or ("CollectiveMma" in operation and _TENSOR_ATOM.search(name)))


def why_dead(verdict: Verdict, others: Sequence[Verdict]) -> str | None:
    """The reason why a kernel is dead, if it is.

    `others` are the verdicts on the same kernel, from the same source file, for every architecture.
    """
    if verdict.reason:
        return verdict.reason
    live = [other for other in others if not other.reason]
    if verdict.is_stub and any(other.writes for other in live):
        return "does nothing, though it works on another architecture"
    if verdict.bare_trap and any(other.clean_tensor for other in live):
        return "has a trap where another architecture has tensor-core instructions"
    return None

"""The rules that call a kernel dead: it loads and launches, but cannot do what it was written for."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from cukiln.audit.flow import Body, Flow, Op

# CUTLASS launches every operation through one of three templates, whose argument names the operation's class.
_CUTLASS_LAUNCHER = re.compile(r"_ZN7cutlass(?:6Kernel|7Kernel2|13device_kernel)I")
_TENSOR_OPERATION = re.compile(r"^\d+cutlass\w{0,24}tensorop_|\d(?:Sparse)?Mma[A-Za-z]{0,24}TensorOp(?:FastF32)?I")
_TENSOR_ATOM = re.compile(r"8MMA_AtomI.{0,40}?\dSM\d+(?:_MMA|_\d+x\d+x(?!1_)|GMMA|BLOCKSCALED)")  # k = 1 is SIMT


class Verdict(NamedTuple):
    """What a kernel's own code says, and what a comparison with its other architectures needs."""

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
    elif is_stub and _CUTLASS_LAUNCHER.match(name):  # elsewhere, an empty kernel may be meant to be so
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
    """`others` are the verdicts on the same kernel, from the same source file, for every architecture."""
    if verdict.reason:
        return verdict.reason
    live = [other for other in others if not other.reason]
    if verdict.is_stub and any(other.writes for other in live):
        return "does nothing, though it works on another architecture"
    if verdict.bare_trap and any(other.clean_tensor for other in live):
        return "has a trap where another architecture has tensor-core instructions"
    return None

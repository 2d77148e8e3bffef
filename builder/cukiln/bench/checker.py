"""Run cutlass_checker, and parse its result for each kernel. Its source is in kit/recipes/cutlass/checker."""

import re
from collections.abc import Sequence

from cukiln.bench.model import Verdict
from cukiln.bench.program import NO_MEMORY, Program, Row
from cukiln.common.text import printable

_VERDICTS: dict[str, Verdict] = {
    "passed": "passed",
    "incorrect": "incorrect",
    "failed": "failed",
    "unsupported": "unsupported",
    "timed": "unchecked",
    "unknown": "unchecked",
    "too large": "unchecked",
}
_LINE = re.compile(rf"(?m)^(\w+)\t({'|'.join(_VERDICTS)})\t(\d+)\t(\d+(?:\.\d+)?(?:e[-+]\d\d)?)\t(.*)\n")
_ADVICE = "; `options: {profiler: true, reference: true}` adds upstream's checks"


class Checker(Program):
    def check(self, kernels: Sequence[str], problem: str) -> dict[str, Row]:
        return self._rows(kernels, problem, [])

    def time(self, kernels: Sequence[str], problem: str, iterations: int) -> dict[str, Row]:
        return self._rows(kernels, problem, [f"--iterations={iterations}"])

    def _run(self, batch: Sequence[str], options: list[str]) -> tuple[dict[str, Row], str]:
        output, error = self._start([*options, *batch], self.scratch, len(batch))
        lines = _LINE.findall(output.decode(errors="replace"))  # a kernel may print lines of its own
        rows = {name: _row(*fields) for name, *fields in lines if name in batch}
        return rows, error or ("" if len(rows) == len(batch) else "cutlass_checker gave no verdict")


def _row(word: str, flops: str, milliseconds: str, reason: str) -> Row:
    if word == "too large":
        return NO_MEMORY
    if word == "unknown":
        return Row("unchecked", printable(reason) + _ADVICE)
    return Row(_VERDICTS[word], printable(reason), float(milliseconds), int(flops))

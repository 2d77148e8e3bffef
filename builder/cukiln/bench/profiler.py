"""Run upstream's cutlass_profiler, and parse its result for each kernel."""

import csv
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

from cukiln.bench.model import Verdict
from cukiln.bench.program import BATCH, Program, Row
from cukiln.common.text import printable

_HOST_FLOPS = 2**31  # the host references are plain loops on one core
_DISPOSITIONS: dict[str, Verdict] = {"passed": "passed", "incorrect": "incorrect", "not_verified": "unchecked"}
_REASONS = {
    "incorrect": "its result differs from the reference's",
    "unchecked": "no operation of the -reference package fits it",
}


class Profiler(Program):
    idle_options = ("--device-info",)

    def check(self, kernels: Sequence[str], problem: str) -> dict[str, Row]:
        rows = self._rows(kernels, problem, ["--verification-providers=device", "--profiling-enabled=false"])
        # Block-scaled GEMMs have a reference on the host only.
        again = [name for name, row in rows.items() if row.verdict == "unchecked" and 0 < row.flops <= _HOST_FLOPS]
        return rows | self._rows(again, problem, ["--verification-providers=host", "--profiling-enabled=false"])

    def time(self, kernels: Sequence[str], problem: str, iterations: int) -> dict[str, Row]:
        return self._rows(kernels, problem, ["--verification-enabled=false", f"--profiling-iterations={iterations}"])

    def _run(self, batch: Sequence[str], options: list[str]) -> tuple[dict[str, Row], str]:
        # The filters match substrings, so exclude longer names that contain one of these, where that is possible.
        longer = [name for name in self.kernels if any(wanted in name for wanted in batch)]
        ignored = [name for name in longer if not any(name in wanted for wanted in batch)][: 8 * BATCH]
        options = [*options, f"--kernels={','.join(batch)}", "--providers=cutlass", "--verbose=false", "--output=rows"]
        options += [f"--ignore-kernels={','.join(ignored)}"] if ignored else []
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            _, error = self._start(options, Path(name), len(batch))
            rows: dict[str, Row] = {}
            for file in sorted(Path(name).glob("rows.*.csv")):  # one per kind of operation
                lines = file.read_text(encoding="utf-8", errors="replace").split("\n")[:-1]  # whole ones only
                rows |= {row["Operation"]: _row(row) for row in csv.DictReader(lines) if row.get("Operation") in batch}
        return rows, error


def _row(fields: dict[str, str]) -> Row:
    try:
        disposition, status = fields["Disposition"], fields["Status"]
        milliseconds, flops = float(fields["Runtime"]), int(fields["Flops"])
    except (KeyError, TypeError, ValueError):
        return Row("failed", "the profiler's report on it cannot be read")
    if status != "success" or disposition not in _DISPOSITIONS or not math.isfinite(milliseconds):
        return Row("failed", printable(f"the profiler says {disposition}, with status {status}"))
    verdict = _DISPOSITIONS[disposition]
    return Row(verdict, _REASONS.get(verdict, ""), milliseconds, flops)

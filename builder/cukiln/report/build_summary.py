"""What `build` prints at its end."""

from collections.abc import Sequence
from pathlib import Path

from cukiln.logs import analyze, summary_lines
from cukiln.result import Result


def build_summary(results: Sequence[Result], out: Path) -> list[str]:
    width = max((len(result.cell.id) for result in results), default=0)
    lines = [f"{result.cell.id:{width}}  {_outcome(result)}" for result in results]
    explained: dict[str, str] = {}
    for result in results:
        log = out / result.cell.id / "build.log"
        if result.status == "failed":
            why = result.cause.text if result.cause else str(result.error)
            if (first := explained.setdefault(why, result.cell.id)) != result.cell.id:
                lines += ["", f"{result.cell.id}: failed like {first}"]
                continue
            lines += ["", f"{result.cell.id}: {result.error}"]
            if result.cause and result.exit_code == 1:
                lines += summary_lines(analyze(log, failed=True))
    notable = {
        f"{finding.severity}: {finding.kind}{f' on {finding.arch}' if finding.arch else ''}: {finding.text}": None
        for result in results
        for finding in (*(result.audit.findings if result.audit else ()), *(() if result.cause else result.findings))
        if finding.severity != "note"
    }
    failed = sum(result.status == "failed" for result in results)
    lines += ["", *list(notable)[:10]] if notable else []
    if len(notable) > 10:
        lines.append(f"and {len(notable) - 10} more: see `cukiln logs` and `cukiln audit`")
    return [*lines, "", f"{len(results) - failed} built, {failed} failed, in {out}"]


def _outcome(result: Result) -> str:
    if result.status == "failed":
        return "FAILED"
    parts = ["ok", f"{len(result.packages)} packages"]
    if result.plan:
        count = sum(len(unit.kernels) for unit in result.plan.units)
        parts.append(f"{count:,} kernel{'s' * (count > 1)}")
    if result.audit:
        parts.append(" ".join(totals.arch for totals in result.audit.archs))
    return "  ".join(parts)

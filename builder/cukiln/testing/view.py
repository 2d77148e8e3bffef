"""A test run for the terminal."""

from collections.abc import Iterator
from pathlib import Path

from cukiln.results.verdict import Step
from cukiln.testing.run import Tested

_SHOWN = 10  # findings of one step; the run's file has the rest


def tested_lines(cell: Tested) -> Iterator[str]:
    if not cell.run or not cell.verdict:
        yield from f"{cell.id}: error: {cell.error}".splitlines()
        return
    places = ", then ".join(dict.fromkeys(step.place for step in cell.run.steps if step.name != "gpu"))
    yield f"{cell.id} ({places}):"
    shown_hints: set[str | None] = {None}
    for step in cell.run.steps:
        yield f"  {step.name:<8} {step.status:<8} {step.text}"
        yield from (f"      {line}" for line in _details(step))
        if step.hint not in shown_hints:
            yield from (f"      {line}" for line in f"fix: {step.hint}".splitlines())
        shown_hints.add(step.hint)
    yield f"  verdict of all runs: {cell.verdict.summary}"
    yield f"  log: {Path(cell.directory, cell.run.log)}"


def _details(step: Step) -> Iterator[str]:
    further = step.further_findings
    yield from (f"{one.severity}: {one.text}" for one in further[:_SHOWN])
    if len(further) > _SHOWN:
        yield f"and {len(further) - _SHOWN:,} more"
    yield from (f"| {line}" for line in step.output)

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
    yield f"{cell.id} ({cell.run.steps[0].place}):"
    first_with: dict[str, Step] = {}
    for step in cell.run.steps:
        if step.status == "left out" and (first := first_with.setdefault(step.text, step)) is not step:
            yield f"  {step.name:<8} {step.status}  for the same reason as {first.name}"
        else:
            yield f"  {step.name:<8} {step.status:<8}  {step.text}"
            yield from (f"      {line}" for line in _details(step))
    yield f"  verdict of all runs: {cell.verdict.summary}"
    yield f"  log: {Path(cell.directory, cell.run.log)}"


def _details(step: Step) -> Iterator[str]:
    further = step.further_findings
    yield from (f"{one.severity}: {one.text}" for one in further[:_SHOWN])
    if len(further) > _SHOWN:
        yield f"and {len(further) - _SHOWN:,} more"
    yield from (f"| {line}" for line in step.output)
    yield from f"fix: {step.hint}".splitlines() if step.hint else ()

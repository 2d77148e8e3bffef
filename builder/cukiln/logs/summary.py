"""The one-screen summary."""

from cukiln.logs.model import Analysis


def summary_lines(analysis: Analysis) -> list[str]:
    cause = analysis.cause
    return [f"cause: line {cause.line}: {cause.text}"] if cause else []

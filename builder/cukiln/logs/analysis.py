"""From a path to its analysis."""

from pathlib import Path

from cukiln.logs.model import Analysis, Cause


def analyze(path: Path, *, failed: bool | None = None) -> Analysis:
    """Read a log or a result directory. `failed` is the outcome, where the caller knows it."""
    log = path / "build.log" if path.is_dir() else path
    if failed:
        with log.open(errors="replace") as lines:
            for number, line in enumerate(lines, 1):
                if "error" in line.lower():
                    return Analysis(cause=Cause(kind="unknown", line=number, text=line.strip()))
    return Analysis()

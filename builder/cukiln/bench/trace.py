"""The matmul shapes of a dispatch trace."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

from cukiln.bench.problems import parse_problem
from cukiln.errors import InputError
from cukiln.logs import analyze


def traced_problems(path: Path) -> list[str]:
    """Those on which the traced program spent the most arithmetic come first."""
    work: Counter[str] = Counter()
    for document in analyze(path).documents:
        for matmul in document.data["shapes"] if document.format == "max-trace" else ():
            with suppress(ValueError):  # the trace names no shape, or an empty one
                m, n, k = map(int, matmul["shape"].split("x"))
                work[parse_problem(matmul["shape"])] += matmul["count"] * m * n * k
    if not work:
        raise InputError(f"{path} names no matmul shapes", f"see what `cukiln logs {path}` reads in it")
    return [problem for problem, _ in work.most_common()]

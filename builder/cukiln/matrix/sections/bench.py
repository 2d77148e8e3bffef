"""The `bench` section."""

from typing import Annotated

from msgspec import Struct

from cukiln.bench.problems import parse_problem
from cukiln.matrix.convert import Parse, Split
from cukiln.matrix.values import doc


def _count(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 6 and int(text)):
        raise ValueError(f"{text!r} is not allowed; give a whole number from 1 to 99999")
    return int(text)


_Count = Annotated[int, Parse(_count)]
_Shapes = Annotated[tuple[Annotated[str, Parse(parse_problem)], ...], Split(r"\s*[;,]\s*")]


class Bench(Struct, frozen=True):
    shapes: Annotated[_Shapes, doc("Problems to time: MxNxK, or sizes by name as in `conv2d n=8 h=56 w=56`")] = ()
    trace: Annotated[str | None, doc("A dispatch trace whose matmul shapes are timed too")] = None
    rounds: Annotated[_Count, doc("Samples per kernel and problem, each from a new process")] = 10
    iterations: Annotated[_Count, doc("Launches averaged in one sample")] = 50

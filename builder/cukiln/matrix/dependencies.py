"""Build dependencies: one name in a matrix, and each back end's package for it."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cukiln.matrix.convert import suggest


class Dependency(NamedTuple):
    """One build dependency under each back end's name for it. `{cuda}` stands for a release, as in 12-9."""

    conda: str | None
    rpm: str | None
    deb: str | None


@cache
def known_dependencies() -> dict[str, Dependency]:
    table = tomllib.loads((Path(__file__).parent / "data/dependencies.toml").read_text(encoding="utf-8"))
    return {name: Dependency(**packages) for name, packages in table.items()}


def dependency_name(text: str) -> str:
    """The table's name for `cuBLAS`, `libcublas` or `cublas`."""
    name = text.lower().replace("_", "-").removeprefix("lib")
    if name not in known_dependencies():
        raise ValueError(
            f"{text!r} is not a known dependency; {suggest(name, known_dependencies())} "
            "(any other goes under extra_dependencies, with its conda, rpm and deb names)"
        )
    return name

"""A remedy: an edit of the matrix that should get a failed build further."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from cukiln.common.cache import scratch_dir
from cukiln.common.text import inert
from cukiln.errors import InputError
from cukiln.matrix.edit import MatrixText, dump
from cukiln.matrix.load import load_matrix
from cukiln.matrix.model import Matrix


class Remedy(Struct, frozen=True):
    reason: str
    edit: dict[str, Any]  # a part of the matrix, with the whole new value of each key that changes
    guess: bool = False  # it often helps, but nothing in the failure shows that it will

    def advice(self) -> list[str]:
        """Return the edit as lines that the user can paste into the matrix."""
        heading = (
            f"{self.reason[0].upper()}{self.reason[1:]}. Put this in the matrix, or let `cukiln init --build` do it:"
        )
        return [inert(line) for line in (heading, *dump(self.edit).splitlines())]

    def summary(self) -> str:
        """Return the edit and its reason on one line."""
        blocks = (dump({".".join(keys): value}).strip().split("\n  - ") for keys, value in _values(self.edit))
        shown = (f"{key} [{', '.join(items)}]" if items else key for key, *items in blocks)
        return inert(f"{'; '.join(shown)} ({self.reason})")

    def applied_to(self, path: Path) -> MatrixText:
        """Return the file's text with the edit. Items are appended to a list, so that its comments stay."""
        text = MatrixText.read(path)
        for keys, value in _values(self.edit):
            old = text.get(keys)
            if isinstance(old, list) and isinstance(value, list) and value[: len(old)] == old:
                for item in value[len(old) :]:
                    text.append(keys, item)
            else:
                text.set(keys, value)
        return text

    def suits(self, matrix: Matrix) -> bool:
        """Say whether the edit changes the matrix, and the result still loads."""
        with scratch_dir() as scratch:
            try:
                self.applied_to(matrix.path).save(scratch / "matrix.yaml")
                edited = load_matrix(scratch / "matrix.yaml", allow_outside=matrix.allow_outside)
            except InputError:
                return False
        return replace(edited, path=matrix.path) != matrix


def _values(edit: Mapping[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in edit.items():
        yield from _values(value, (*above, key)) if isinstance(value, dict) else [((*above, key), value)]

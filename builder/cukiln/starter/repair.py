"""Build a matrix, apply the remedy for what fails, and build again until all is `ok` or no remedy is left."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from cukiln.backends.base import Progress
from cukiln.build import build_cells
from cukiln.errors import InputError, MachineError
from cukiln.matrix.edit import MatrixText
from cukiln.matrix.load import load_matrix
from cukiln.matrix.model import Matrix
from cukiln.results.model import Result
from cukiln.starter.edits import Remedy
from cukiln.starter.remedies import Failure, remedies
from cukiln.toolchain.lockfile import Lock

MAX_TRIES = 30  # of remedies; each is a build


class Repaired(NamedTuple):
    matrix: Matrix
    results: list[Result]  # of all cells, or only of the one that could not be fixed
    changes: list[Remedy]


def build_and_repair(
    matrix: Matrix,
    *,
    out: Path | str = "out",
    jobs: int | None = None,
    keep_cuda: bool = False,
    progress: Progress | None = None,
    say: Callable[[str], None] = lambda text: None,
) -> Repaired:
    """Build the matrix, and edit its file until the cells build. The first cell is fixed before the others.

    An edit that gets the build no further is undone. With `keep_cuda`, the CUDA releases are never changed.
    """
    repair = _Repair(matrix, Path(out).absolute(), jobs, keep_cuda, progress, say)
    while True:
        results = [repair.fix(repair.build(repair.matrix.cells[0].id)[0])]
        if results[0].status == "failed" or len(repair.matrix.cells) == 1:
            break
        results, count = repair.build(), len(repair.changes)
        for failed in [result for result in results if result.status == "failed"][:1]:
            repair.fix(failed)
        if len(repair.changes) == count:  # otherwise every cell is built again, since an edit affects them all
            break
    return Repaired(repair.matrix, results, repair.changes)


def _errors(failure: Failure) -> list[str]:
    """Return the errors without their paths, which differ between two builds that fail in the same way."""
    texts = [finding.text for finding in failure.errors] or [str(failure.result.error)]
    if failure.kind == "cmake-error":  # its first line gives only the place
        texts[0] = failure.message
    return [re.sub(r"^.*?: (fatal )?error: |\S*/", "", text) for text in texts]


def _is_further(after: Failure, before: Failure, remedy: Remedy) -> bool:
    """Say whether the first error is gone. A guess must also not have made the build stop earlier."""
    if after.result.status == "ok":
        return True
    reach = [(bool(one.result.audit), len(one.result.timings)) for one in (before, after)]
    return _errors(before)[0] not in _errors(after) and (not remedy.guess or reach[1] >= reach[0])


class _Repair:
    def __init__(
        self,
        matrix: Matrix,
        out: Path,
        jobs: int | None,
        keep_cuda: bool,
        progress: Progress | None,
        say: Callable[[str], None],
    ) -> None:
        self.matrix, self.out, self.jobs, self.keep_cuda = matrix, out, jobs, keep_cuda
        self.progress, self.say = progress, say
        self.changes: list[Remedy] = []
        self._tries, self._written = 0, matrix.path.read_bytes()
        # What was there before this run is never removed.
        self._old_cells, self._old_roots = {path.name for path in out.glob("*")}, self._pinned_roots()

    def build(self, *cells: str) -> list[Result]:
        return build_cells(self.matrix, cells, out=self.out, jobs=self.jobs, progress=self.progress)

    def fix(self, result: Result) -> Result:
        """Apply remedies to one cell while they help. Its last result is also the one in `out`."""
        while result.status == "failed":
            failure = Failure(self.matrix, result, self.out)
            tried: list[Remedy] = []
            for remedy in remedies(failure, guesses=True):
                is_done = any(remedy.edit == one.edit for one in (*tried, *self.changes))
                if is_done or self._tries >= MAX_TRIES or (self.keep_cuda and "cuda" in remedy.edit):
                    continue
                tried.append(remedy)
                if better := self._try(remedy, failure):
                    result = better
                    break
            else:
                return self.build(result.cell.id)[0] if tried else result
        return result

    def _try(self, remedy: Remedy, failure: Failure) -> Result | None:
        """Build with the edit, and keep it if that gets further."""
        self._tries += 1
        self.say(f"Trying {remedy.summary()}")
        text, roots = MatrixText.read(self.matrix.path), self._pinned_roots()
        self._save(remedy.applied_to(self.matrix.path))
        cell = _successor(failure, self.matrix)
        try:
            (result,) = self.build(cell)
            why_not = "" if _is_further(Failure(self.matrix, result, self.out), failure, remedy) else "it did not help"
        except (InputError, MachineError) as error:  # what the edit adds cannot be installed
            why_not = error.message.partition("\n")[0]
        new_roots = self._pinned_roots() - roots
        if why_not:
            self.say(f"  undone: {why_not}")
            self._save(text)
            self._forget(cell, new_roots)
            return None
        self.changes.append(remedy)
        self._forget(failure.cell.id, roots if new_roots else set())
        return result

    def _save(self, text: MatrixText) -> None:
        path = self.matrix.path
        if path.read_bytes() != self._written:
            raise InputError(f"{path} was changed during the build, and is left as it is", "run the command again")
        text.save(path)
        self.matrix, self._written = load_matrix(path, allow_outside=self.matrix.allow_outside), path.read_bytes()

    def _pinned_roots(self) -> set[str]:
        """Return the keys of the toolchains that the lock pins."""
        return {key for key in Lock(self.matrix).platform.environments if key.startswith("cuda-version=")}

    def _forget(self, cell: str, roots: set[str]) -> None:
        """Remove the result and the pins that this run made for an earlier version of the matrix."""
        if cell not in self._old_cells and all(cell != one.id for one in self.matrix.cells):
            shutil.rmtree(self.out / cell, ignore_errors=True)
        if stale := roots - self._old_roots:
            lock = Lock(self.matrix)
            lock.platform.environments = {
                key: pins for key, pins in lock.platform.environments.items() if key not in stale
            }
            lock.save()


def _successor(failure: Failure, edited: Matrix) -> str:
    """Return the failed cell's id in the edited matrix, where it may have an older CUDA release."""
    alike = [cell for cell in edited.cells if cell.tags[1:] == failure.cell.tags[1:]] or edited.cells
    older = [cell for cell in alike if Version(cell.cuda) <= Version(failure.cell.cuda)] or alike
    return max(older, key=lambda cell: Version(cell.cuda)).id

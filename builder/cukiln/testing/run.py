"""Test built cells: select them, test each in the best root that this machine has, and store the run."""

import zipfile
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from cukiln.audit.loader import Loader
from cukiln.audit.scan import scanned
from cukiln.common.cache import scratch_dir
from cukiln.common.outdir import holding
from cukiln.errors import BuildError, CukilnError, InputError, MachineError
from cukiln.kit.cpu import this_cpu
from cukiln.matrix.facts import Distro, find_distro
from cukiln.matrix.model import Cell, Matrix
from cukiln.results.directory import CellDirectory, choose_cells
from cukiln.results.suite import read_suite, suite_files
from cukiln.results.verdict import STEPS, Run, Verdict, new_log, read_verdict, store_run
from cukiln.testing.gpu import GpuHere, find_gpu
from cukiln.testing.subject import Subject, package_files


class Tested(Struct, frozen=True):
    id: str
    directory: str
    run: Run | None = None
    verdict: Verdict | None = None  # of this run and the earlier ones together
    error: str | None = None  # why there is no run
    exit_code: int = 0


class _Ways(NamedTuple):
    oldest: bool
    unpacked: bool
    unconfined: bool


def run_tests(
    matrix: Matrix | None = None,
    cells: Sequence[str] = (),
    *,
    out: Path | str = "out",
    oldest: bool = False,
    unpacked: bool = False,
    unconfined: bool = False,
    require: Sequence[str] = (),
    note: Callable[[str], None] = lambda _text: None,
) -> list[Tested]:
    """Test built cells, and add the run to each one's directory. One that fails does not stop the others.

    `cells` are directories, or globs of the ids in `out`. With `oldest`, wheels get the oldest releases that their
    requirements allow. `unpacked` uses no container and no index. `unconfined` lets commands that run on this
    machine reach the user's files. The steps in `require` must not be left out.
    """
    chosen = choose_cells(cells, Path(out))
    if oldest and not any(cell.result.cell.python for cell in chosen):
        raise InputError("--oldest is for wheels, and no chosen cell is one")
    if oldest and unpacked:
        raise InputError("--oldest installs releases from the index, so it cannot go with --unpacked")
    ways, gpu, tested = _Ways(oldest, unpacked, unconfined), find_gpu(), []
    for cell in chosen:
        name = cell.result.cell.id
        try:
            with holding(cell.path.parent, [cell.path.name]):
                run = _test(CellDirectory(cell.path), matrix, gpu, ways, note)
                verdict = read_verdict(CellDirectory(cell.path))
            tested.append(Tested(name, str(cell.path), run, verdict, exit_code=_exit_code(run, require, oldest)))
        except CukilnError as error:
            tested.append(Tested(name, str(cell.path), error=str(error), exit_code=error.exit_code))
    return tested


def _exit_code(run: Run, require: Sequence[str], oldest: bool) -> int:
    if any(step.status == "failed" for step in run.steps):
        return BuildError.exit_code
    left_out = {step.name for step in run.steps if step.status == "left out"}
    is_short = len(left_out) == len(run.steps) or left_out.intersection([*require, *["install"] * oldest])
    return MachineError.exit_code if is_short else 0


def _test(
    directory: CellDirectory, matrix: Matrix | None, gpu: GpuHere, ways: _Ways, note: Callable[[str], None]
) -> Run:
    if problems := directory.problems():
        raise BuildError(problems[0], "build the cell again")
    cell = next((one for one in matrix.cells if one.id == directory.result.cell.id), None) if matrix else None
    read_verdict(directory)  # report a damaged run file before doing the work
    with scratch_dir() as scratch:
        if matrix and cell:
            _refresh_suite(matrix, cell, directory, scratch, note)
        suite, distro, log = read_suite(directory.path), _distro(directory, cell), new_log(directory)
        suite_files(directory.path, suite)
        with scanned(package_files(directory)) as found:
            subject = Subject(
                directory, distro, suite, Loader(found, distro), matrix, gpu, scratch, log, note, ways.unconfined
            )
            try:
                log.touch()
                _try(subject, cell, ways.oldest, ways.unpacked)
            except BaseException:
                log.unlink(missing_ok=True)
                raise
    steps = tuple(subject.steps[name] for name in STEPS if name in subject.steps)
    return store_run(directory, steps, datetime.now(UTC).isoformat(timespec="seconds"), log)


def _try(subject: Subject, cell: Cell | None, oldest: bool, unpacked: bool) -> None:
    """Test one cell. Each method is imported only when used, so a GPU machine does not need the others' libraries."""
    asked = MachineError("--unpacked was given")
    if subject.distro.cpu != this_cpu():
        from cukiln.testing.emulated import try_emulated

        try_emulated(subject, cell)
    elif subject.distro.format == "wheel":
        from cukiln.testing.wheel import try_unpacked_wheel, try_wheel

        try_unpacked_wheel(subject, asked) if unpacked else try_wheel(subject, oldest)
    elif unpacked:
        from cukiln.testing.unpacked import try_unpacked

        try_unpacked(subject, asked)
    else:
        from cukiln.testing.container import try_in_container

        try_in_container(subject)


def _distro(directory: CellDirectory, cell: Cell | None) -> Distro:
    try:
        return cell.target if cell else find_distro(directory.result.cell.distro).on(directory.result.target_cpu)
    except ValueError as error:
        raise InputError(f"{directory.path}: {error}", "upgrade cukiln") from None


def _refresh_suite(
    matrix: Matrix, cell: Cell, directory: CellDirectory, scratch: Path, note: Callable[[str], None]
) -> None:
    """Take the matrix's `test` section as it is now, if the cell was built from the source that its lock pins."""
    from cukiln.backends.suite import Suites
    from cukiln.toolchain.lockfile import Lock

    lock = Lock(matrix, write=False)
    if (pin := lock.pin_of()) and pin.archive.sha256 == directory.result.source.sha256:
        Suites(lock, scratch).refresh(cell, directory)
        if edited := _edited_since(matrix, directory):
            note(f"{edited} has changed since {cell.id} was built; `cukiln build` takes the new one")
    else:
        note(f"{lock.path} does not pin the source of {cell.id}, so the tests that were stored with its build are used")


def _edited_since(matrix: Matrix, directory: CellDirectory) -> Path | None:
    """A test file that has changed in the local source since the build. A patched file always counts as changed."""
    source, archive = matrix.package.source.path, suite_files(directory.path, read_suite(directory.path))
    if not source or not archive or matrix.package.patches:
        return None
    with zipfile.ZipFile(archive) as packed:
        files = ((matrix.locate(source) / name, name) for name in packed.namelist())
        return next((path for path, name in files if path.is_file() and path.read_bytes() != packed.read(name)), None)

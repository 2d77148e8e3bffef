"""Compare one rebuilt cell with its originals. The classes here are what `verify` returns."""

import filecmp
import re
from pathlib import Path
from typing import Literal

from msgspec import Struct

from cukiln.audit.diff import REPACKED, Difference, diff_packages, same_unsigned
from cukiln.errors import BuildError, InputError
from cukiln.results.model import Result
from cukiln.verify.clock_uses import ClockUse
from cukiln.verify.originals import Originals

PackageStatus = Literal[
    "identical",
    "signed",  # identical but for the header that signing rewrites
    "unpublished",  # a source or debug package that a repository does not carry
    "different",
    "missing",  # rebuilt, but not among the originals
    "extra",  # among the originals, but not rebuilt
]


class PackageCheck(Struct, frozen=True):
    name: str
    status: PackageStatus
    differences: tuple[Difference, ...] = ()

    @property
    def passed(self) -> bool:
        return self.status in ("identical", "signed", "unpublished")


class Drift(Struct, frozen=True):
    """The packages that were in only one of the two build roots."""

    gone: tuple[str, ...] = ()
    new: tuple[str, ...] = ()


class CellCheck(Struct, frozen=True, kw_only=True):
    cell: str
    status: Literal["verified", "different", "failed"]
    exit_code: int = 0
    error: str | None = None  # why a build failed
    packages: tuple[PackageCheck, ...] = ()
    drift: Drift = Drift()
    other_inputs: bool = False  # the original came from another matrix, lock or cukiln


class Verification(Struct, frozen=True):
    varied: dict[str, str]  # what the rebuild ran under
    cells: tuple[CellCheck, ...]
    clock_uses: tuple[ClockUse, ...] = ()

    @property
    def exit_code(self) -> int:
        return max((cell.exit_code for cell in self.cells), default=0)


_OFTEN_UNPUBLISHED = re.compile(r"\.src\.rpm$|-debuginfo-|-dbgsym_")


def failed_cell(result: Result, which: str) -> CellCheck:
    why = f"the {which} failed: {result.error}" + (f"\n{result.cause.text}" if result.cause else "")
    return CellCheck(cell=result.cell.id, status="failed", exit_code=result.exit_code, error=why)


def check_cell(rebuilt: Result, directory: Path, originals: Originals) -> CellCheck:
    if rebuilt.status == "failed":
        return failed_cell(rebuilt, "rebuild")
    cell, original = rebuilt.cell.id, originals.result(rebuilt.cell.id)
    names = [file.name for file in rebuilt.packages]
    packages = []
    for name in names:
        if copies := originals.copies(cell, name):
            checks = [check_package(copy, directory / name) for copy in copies]
            packages.append(min(checks, key=lambda check: check.passed))
        else:
            optional = not original and _OFTEN_UNPUBLISHED.search(name)
            packages.append(PackageCheck(name, "unpublished" if optional else "missing"))
    drift = Drift()
    if original:
        packages += [PackageCheck(file.name, "extra") for file in original.packages if file.name not in names]
        was, now = set(original.build_root), set(rebuilt.build_root)
        drift = Drift(tuple(sorted(was - now)), tuple(sorted(now - was)))
    passed = all(package.passed for package in packages) and any(one.status != "unpublished" for one in packages)
    return CellCheck(
        cell=cell,
        status="verified" if passed else "different",
        exit_code=0 if passed else BuildError.exit_code,
        packages=tuple(packages),
        drift=drift,
        other_inputs=bool(original and original.inputs != rebuilt.inputs),
    )


def check_package(original: Path, rebuilt: Path) -> PackageCheck:
    try:
        if same_unsigned(original, rebuilt):
            signed = not filecmp.cmp(original, rebuilt, shallow=False)
            return PackageCheck(rebuilt.name, "signed" if signed else "identical")
        found = tuple(one for one in diff_packages(original, rebuilt) if one.field != "signature")
    except InputError as damaged:
        found = (Difference(cause=damaged.message),)
    return PackageCheck(rebuilt.name, "different", found or (Difference(cause=REPACKED),))

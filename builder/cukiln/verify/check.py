"""Hold one rebuilt cell against its originals."""

import filecmp
import re
from pathlib import Path

from cukiln.audit.diff import REPACKED, Difference, diff_packages, same_unsigned
from cukiln.errors import BuildError, InputError
from cukiln.result import Result
from cukiln.verify.model import CellCheck, Drift, PackageCheck
from cukiln.verify.originals import Originals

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

"""Unpack a cell's packages where they can run, and tell which of its kernels a GPU can use."""

import re
from pathlib import Path

from cukiln.audit.package import unpack
from cukiln.bench.checker import Checker
from cukiln.bench.profiler import Profiler
from cukiln.bench.program import Program
from cukiln.errors import InputError
from cukiln.kit.arch import Arch
from cukiln.results.directory import CellDirectory
from cukiln.results.model import PackageFile, Result

ENABLE = "build it with `options: {checker: true}`"
_PROGRAMS: dict[str, type[Checker | Profiler]] = {"checker": Checker, "profiler": Profiler}  # the more exact one first


def packages_to_run(result: Result) -> dict[str, PackageFile]:
    """The runtime, checker, profiler and reference packages, of those that the cell has."""
    pattern = rf"{re.escape(result.name)}(?:-(checker|profiler|reference))?[-_]\d[^/]*(?<!\.src)\.(?:rpm|deb)"
    matches = ((re.fullmatch(pattern, package.name, re.IGNORECASE), package) for package in result.packages)
    return {match[1] or "runtime": package for match, package in matches if match}


def can_bench(result: Result) -> bool:
    return not _PROGRAMS.keys().isdisjoint(packages_to_run(result))


def install(cell: CellDirectory, root: Path) -> list[Program]:
    components = packages_to_run(cell.result)
    directory, packages = cell.path, components.values()
    if damage := cell.damage(packages):
        raise InputError(f"{damage[0]}, so it is not the package that was built", "copy or build the cell again")
    for package in packages:
        unpack(directory / package.name, root)

    def find(pattern: str) -> Path:
        matches = (path for path in root.glob(pattern) if not path.is_relative_to(root / "usr/lib/debug"))
        if not (found := min(matches, default=None)):
            raise InputError(f"the packages in {directory} contain no {Path(pattern).name}", ENABLE)
        return found

    kernels = find("**/share/doc/*/kernels.txt").read_text(encoding="utf-8", errors="replace").split()
    if not all(re.fullmatch(r"\w{1,250}", name, re.ASCII) for name in kernels):
        raise InputError(f"the list of kernels in the packages of {directory} is damaged", "build the cell again")
    libraries = find("**/libcutlass.so.*").parent
    return [
        program(find(f"**/bin/cutlass_{name}"), libraries, kernels, root)
        for name, program in _PROGRAMS.items()
        if name in components
    ]


class Reach:
    """Which of a cell's kernels can run on one GPU, according to its build."""

    def __init__(self, result: Result, capability: int) -> None:
        self._capability, self._requested = capability, result.cell.archs
        plan = result.plan
        self._archs = {name: unit.archs for unit in (plan.units if plan else ()) for name in unit.kernels}
        self._left_out = {
            name: change.reason
            for change in (plan.left_out if plan else ())
            if change.arch.rstrip("af") == f"sm_{capability}"
            for name in change.kernels
        }

    def _targets(self, kernel: str) -> list[Arch]:
        return [Arch.of(arch) for arch in self._archs.get(kernel, self._requested)]

    def is_native(self, kernel: str) -> bool:
        """Whether a kernel was compiled for exactly this GPU, in which case the library must offer it here."""
        return any(arch.capability == self._capability for arch in self._targets(kernel))

    def obstacle(self, kernel: str) -> str | None:
        if kernel in self._left_out and not self.is_native(kernel):
            return self._left_out[kernel]
        generation = re.match(r"cutlass3x_sm(\d+)\d_", kernel)
        if not generation or int(generation[1]) == self._capability // 10:
            for arch in self._targets(kernel):
                # Without a plan, only an arch with -real is sure to have no PTX.
                ptx = arch.has_ptx or (kernel not in self._archs and not arch.embed)
                if arch.runs_on(self._capability) or (ptx and not arch.suffix and arch.capability < self._capability):
                    return None
        return f"it has no code for sm_{self._capability}"

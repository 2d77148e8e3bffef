"""The draft: what init has learned about a package so far, and the matrix text that it turns into."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace
from packaging.version import Version

from cukiln.common.cache import scratch_dir
from cukiln.common.text import printable
from cukiln.errors import InputError
from cukiln.kit.arch import Arch
from cukiln.matrix.edit import dump
from cukiln.matrix.facts import Toolkit, find_toolkit, toolkits
from cukiln.matrix.load import load_matrix
from cukiln.matrix.model import Matrix
from cukiln.matrix.support import arch_refusal
from cukiln.recipes import RECIPES

CUDA = "13.0"
ARCHS = ("75", "80", "86", "90", "120")
DISTRO = "el9"
TORCH = {"12": "2.10", "13": "2.11"}  # by major CUDA release; PyPI has one build of each torch


@dataclass
class Draft:
    package: dict[str, object]
    cuda: list[str] = field(default_factory=list)  # an empty axis gets a default
    archs: list[str] = field(default_factory=list)
    distros: list[str] = field(default_factory=list)
    python: list[str] = field(default_factory=list)
    uses_torch: bool = False
    uses_cmake: bool = False  # for a Python project; only then is its build system run
    build_requires: list[str] = field(default_factory=list)
    options: dict[str, object] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)  # the project's own variables or options
    dependencies: set[str] = field(default_factory=set)
    extra_dependencies: list[dict[str, str]] = field(default_factory=list)
    sources: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what the user should check
    doubts: list[str] = field(default_factory=list)  # notes that are dropped once the build system has been run

    @property
    def recipe(self) -> str:
        return str(self.package.get("recipe"))

    @property
    def makes_wheels(self) -> bool:
        return RECIPES[self.recipe].makes_wheels

    def set_version(self, *texts: str) -> None:
        """Set the version from the first of these texts that holds one."""
        found = (re.search(r"\d[\d.]{0,40}\d|\d", text) for text in texts)
        self.package["version"] = next((version[0] for version in found if version), None)

    def axes(self) -> tuple[list[str], list[str]]:
        """Return the CUDA releases and the archs, with defaults for those that are not set."""
        cuda = self.cuda or releases_for(self.archs)[:1]
        return cuda, self.archs or [arch for arch in ARCHS if all(_has(find_toolkit(c), [arch]) for c in cuda)]

    def checks(self) -> list[str]:
        """Return the notes that become `# Check:` lines at the top of the file."""
        unknown = {
            "version": "no version was found; set package.version",
            "license": "the licence was not recognised; set package.license to its SPDX name",
        }
        return [*(note for key, note in unknown.items() if not self.package.get(key, True)), *self.doubts, *self.notes]

    def text(self) -> str:
        cuda, archs = self.axes()
        package = self.package | {"dependencies": sorted(self.dependencies), "sources": self.sources}
        package["extra_dependencies"] = self.extra_dependencies or self.package.get("extra_dependencies")
        if "version" in package:
            package["version"] = package["version"] or "0.1.0"
        document = {"package": package, "cuda": cuda, "archs": archs, "distros": self.distros or [DISTRO]}
        torch = [TORCH.get(find_toolkit(cuda[0]).version[:2], TORCH["13"])] if self.uses_torch else []
        document |= {"python": self.python, "torch": torch, "wheels": {"build_requires": self.build_requires}}
        notes = [f"# Check: {re.sub(r'[^ -~]', '?', note)}" for note in self.checks()]
        options = RECIPES[self.recipe].options_for(self.settings) if self.settings else {}
        return "\n".join([*notes, dump(_filled({**document, "options": options | self.options}))])

    def matrix(self, file: Path) -> Matrix:
        """Load the draft as if it were saved as `file`. The user chose its paths, so they may be outside."""
        with scratch_dir() as scratch:
            trial = scratch / "matrix.yaml"
            try:
                trial.write_text(self.text(), encoding="utf-8")
                return replace(load_matrix(trial, allow_outside=True), path=file.absolute())
            except ValueError as error:
                raise InputError(str(error)) from None
            except InputError as error:
                problems = error.message.replace(f"{trial}:", "line ")
                raise InputError(
                    f"the matrix would not work: {problems}", "choose with --cuda, --archs or --distro"
                ) from None


def cutlass_draft() -> Draft:
    package = {"name": "cutlass", "version": "4.2.0", "source": {"pypi": "nvidia-cutlass==4.2.0.0"}}
    kernels = ["cutlass_simt_sgemm_128x128_8x2_nn_align1"]
    note = "one kernel is listed, for a quick first build; remove `kernels` for CUTLASS's default set"
    return Draft({**package, "recipe": "cutlass", "kernels": kernels}, notes=[note])


def package_name(text: str) -> str:
    return re.sub(r"[^a-z0-9.+_-]+", "-", text.lower()).strip(".+_-")[:64] or "library"


def _has(toolkit: Toolkit, archs: list[str]) -> bool:
    return not any(arch_refusal(toolkit, Arch.of(arch)) for arch in archs)


def releases_for(archs: list[str]) -> list[str]:
    """Return the CUDA releases that support all the archs: the default, then older ones, then newer ones."""
    able = sorted((toolkit.version for toolkit in toolkits().values() if _has(toolkit, archs)), key=Version)
    older = [version for version in able if Version(version) <= Version(CUDA)]
    return [*reversed(older), *able[len(older) :]] or [CUDA]


def _filled(mapping: dict[str, object]) -> dict[str, object]:
    """Drop empty values from the mapping, and replace unprintable characters."""
    values = {key: _filled(value) if isinstance(value, dict) else value for key, value in mapping.items()}
    kept = {key: value for key, value in values.items() if value not in (None, [], {})}
    return {key: printable(value) if isinstance(value, str) else value for key, value in kept.items()}

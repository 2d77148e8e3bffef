"""Remedies: edits of the matrix that are known to fix a failed build. None waives a finding or changes the source.

Each rule reads one failure and yields remedies, the likeliest first. The project controls its build log, so a remedy
takes from the log only names that cukiln's own tables have, and https URLs.
"""

import fnmatch
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml
from msgspec.structs import replace
from packaging.version import Version

from cukiln.backends.workspace import KitFailure
from cukiln.common.findings import Finding
from cukiln.errors import BuildError, CukilnError, InputError, public_text
from cukiln.kit.probe import Answer
from cukiln.logs import analyze
from cukiln.logs.hints import needed_gcc, removing_release
from cukiln.logs.includes import missing_include
from cukiln.matrix.edit import MatrixText
from cukiln.matrix.facts import toolkits
from cukiln.matrix.model import Cell, Matrix
from cukiln.matrix.providers import Provider, provider_of
from cukiln.matrix.support import arch_refusal
from cukiln.results.directory import CellDirectory
from cukiln.results.model import Result
from cukiln.starter.edits import Remedy
from cukiln.starter.names import (
    extra_dependencies,
    known_names,
    library_of,
    named_as_missing,
    providers_for,
    releases_of_distros,
)
from cukiln.starter.probe import Prober
from cukiln.starter.python import DISTRIBUTIONS
from cukiln.toolchain.lockfile import Lock

_ARCH_FAILURES = ("unsupported-arch", "native-arch-without-gpu", "missing-arch", "binary-misses-arch")
_CODE_FAILURES = ("compile-error", "missing-header", "warning-as-error", "ptxas-error", "nvcc-error", "cmake-error")
_LINK_FAILURES = ("undefined-reference", "missing-library", "multiple-definition", "link-error", "device-link-error")
_NOT_INSTALLED = re.compile(r"package\.install|file INSTALL cannot (find|make|copy)")
_LAST_MAJOR = "13.0"  # most projects that predate it need a change for it


@dataclass
class Failure:
    """A failed cell, with its errors and what its build system reports."""

    matrix: Matrix
    result: Result
    out: Path

    @property
    def cell(self) -> Cell:
        return next(cell for cell in self.matrix.cells if cell.id == self.result.cell.id)

    @cached_property
    def errors(self) -> list[Finding]:
        """The audit's errors; or, if the build failed before the audit, the log's cause and its other errors."""
        if self.result.audit:
            return [finding for finding in self.result.audit.findings if finding.severity == "error"]
        cause = self.result.cause
        first = [Finding(kind=cause.kind, severity="error", text=cause.text)] if cause else []
        return [*first, *(finding for finding in self.result.findings if finding.severity == "error")]

    @property
    def causes(self) -> list[Finding]:
        """The errors that failed the cell. A remedy must address one, since a build survives some errors."""
        return self.errors if self.result.audit else self.errors[:1]

    @cached_property
    def message(self) -> str:
        """The cause's line joined with the lines after it, since CMake's messages span several."""
        if not (cause := self.result.cause):
            return ""
        return " ".join([cause.text, *(text.strip() for number, text in cause.context if number > cause.line)])

    @property
    def failed_check(self) -> str:
        """The line above a configure script's error, such as `checking for zlib.h... no`."""
        cause = self.result.cause
        return dict(cause.context).get(cause.line - 1, "") if cause and cause.kind == "configure-error" else ""

    @property
    def kind(self) -> str | None:
        return self.errors[0].kind if self.errors else None

    @cached_property
    def answer(self) -> Answer:
        """What the build system reports for the cell. It is empty if the build system cannot be run."""
        package = self.matrix.package
        if self.result.backend == "local" and package.recipe in ("cmake", "make", "meson") and not package.spec:
            alone = replace(self.matrix, cells=(self.cell,))
            with suppress(CukilnError, KitFailure), ExitStack() as stack:
                return Prober(stack, Lock(alone, write=False)).ask(alone)
        return Answer()

    def extended(self, section: str, key: str, items: Sequence[object]) -> dict[str, Any]:
        """Return an edit that appends the items to the list at `section.key`."""
        old: Any = []
        with suppress(InputError):  # the user is editing the file; then no remedy suits it
            old = MatrixText.read(self.matrix.path).get([section, key]) or []
        old = re.findall(r"[^;,\s]+", old) if isinstance(old, str) else [old] if isinstance(old, dict) else old
        return {section: {key: [*old, *(item for at, item in enumerate(items) if item not in (*old, *items[:at]))]}}


def remedies(failure: Failure, *, guesses: bool = False) -> Iterator[Remedy]:
    """Yield the remedies that leave a valid matrix. With `guesses`, less certain ones follow the known ones."""
    if failure.result.status == "failed" and failure.result.exit_code in (BuildError.exit_code, 2):
        found = (remedy for rule in (*_KNOWN, *(_GUESSED if guesses else ())) for remedy in rule(failure))
        yield from (remedy for remedy in found if (guesses or not remedy.guess) and remedy.suits(failure.matrix))


def known_remedies(matrix: Matrix, results: Sequence[Result], out: Path) -> dict[str, Remedy]:
    """Return the first known remedy for each failed cell. Of cells with the same error, only the first."""
    if not matrix.path.is_file():  # it came through a pipe, or is gone
        return {}
    firsts = {str(result.cause.text if result.cause else result.error): result for result in reversed(results)}
    found = {one.cell.id: next(remedies(Failure(matrix, one, out)), None) for one in reversed(firsts.values())}
    return {cell: remedy for cell, remedy in found.items() if remedy}


def _lacking_sources(failure: Failure) -> Iterator[dict[str, str]]:
    for line in analyze(CellDirectory(failure.out / failure.cell.id).log, failed=True).lacking:
        with suppress(yaml.YAMLError, ValueError, TypeError, AttributeError):
            (entry,) = yaml.load(line, yaml.CBaseLoader)
            entry = {key: public_text(value) for key, value in entry.items()}
            addresses = [entry[key] for key in ("git", "url", "download", "path", "pypi") if key in entry]
            if addresses and all(address.startswith("https://") for address in addresses):
                yield entry


def _sources(failure: Failure, guess: bool = False) -> Iterator[Remedy]:
    """Add what the build downloads. An empty submodule that the error does not name is only a guess."""
    lacking = list(_lacking_sources(failure)) if failure.result.cause else []
    entries = [one for one in lacking if guess or "into" not in one or Path(one["into"]).name in failure.message]
    if entries:
        reason = "the source has empty submodules" if guess else "the project downloads this, and builds are offline"
        yield Remedy(reason, failure.extended("package", "sources", entries), guess)


def _submodules(failure: Failure) -> Iterator[Remedy]:
    return _sources(failure, guess=True)


def _providers(errors: Sequence[Finding], message: str, own: str) -> dict[Provider, str]:
    """Return the packages that these errors ask for, each with the name that the build looked for."""
    found = {one: name for text in (message, *(e.text for e in errors)) for one, name in providers_for(text).items()}
    headers = (name for one in errors if one.kind == "missing-header" for name in one.sources)
    found |= {provider: name for name in headers if (provider := provider_of("header", name))}
    return {provider: name for provider, name in found.items() if name.lower() != own}


def _dependencies(failure: Failure) -> Iterator[Remedy]:
    own = failure.matrix.package.name.lower().removeprefix("lib")
    if found := _providers(failure.causes, failure.message, own) or _providers([], failure.failed_check, own):
        found |= _providers([one for one in failure.errors if one.kind == failure.kind], "", own)
        yield Remedy(f"the build looks for {', '.join(found.values())}", _with_packages(failure, list(found)))
    if failure.kind in ("missing-dependency", "cmake-error", "configure-error", "meson-error", "makefile-error"):
        names = known_names(named_as_missing(failure.message), own)
        yield Remedy(
            "the error mentions this dependency", failure.extended("package", "dependencies", names), guess=True
        )


def _with_packages(failure: Failure, providers: Sequence[Provider]) -> dict[str, Any]:
    known = [one.known for one in providers if one.known]
    known += [name.removesuffix("-static") for name in known]
    extra = extra_dependencies(providers)
    lists: dict[str, Sequence[object]] = {
        "dependencies": sorted(set(known) - set(failure.matrix.package.dependencies)),
        "extra_dependencies": extra,
    }
    edits = (failure.extended("package", key, items)["package"] for key, items in lists.items() if items)
    return {"package": {key: value for edit in edits for key, value in edit.items()}}


def _python_modules(failure: Failure) -> Iterator[Remedy]:
    """Add a missing module, if it is well known. Any other name might be a stranger's package on PyPI."""
    missing = re.search(r"No module named '?(\w+)", failure.message)
    if missing and (name := DISTRIBUTIONS.get(missing[1])):
        yield Remedy(f"the build imports {missing[1]}", failure.extended("wheels", "build_requires", [name]))


def _older_dependency(failure: Failure) -> Iterator[Remedy]:
    if entries := releases_of_distros(failure.matrix.package.dependencies, failure.message):
        edit = failure.extended("package", "extra_dependencies", entries)
        yield Remedy("the project may need the older release that most distros have", edit, guess=True)


def _archs(failure: Failure) -> Iterator[Remedy]:
    if any(one.kind in _ARCH_FAILURES for one in failure.causes):
        yield Remedy("the project compiles for archs of its own choice", {"options": {"replace_archs": True}})


def _older_cuda(failure: Failure) -> Iterator[Remedy]:
    removing = (release for one in failure.causes if (release := removing_release(one.text)))
    if release := min(removing, key=Version, default=None):
        yield from _cuda_before(release, failure, f"the code uses what CUDA {release} removed or changed")


def _former_major(failure: Failure) -> Iterator[Remedy]:
    if failure.kind == "missing-header" and not re.search(r": (cub|thrust|cuda|crt)/\S+: No such", failure.message):
        return
    is_known = any(removing_release(one.text) for one in failure.causes)
    if failure.kind in (*_CODE_FAILURES, *_LINK_FAILURES, "unsupported-arch") and not is_known:
        yield from _cuda_before(_LAST_MAJOR, failure, f"the code may predate CUDA {_LAST_MAJOR}", guess=True)


def _cuda_before(release: str, failure: Failure, reason: str, guess: bool = False) -> Iterator[Remedy]:
    """Replace the cell's CUDA release with the newest one before `release` that supports its archs."""
    cell, is_local = failure.cell, failure.result.backend == "local"
    able = [
        one.version
        for one in toolkits().values()
        if Version(one.version) < Version(release) <= Version(cell.cuda)
        and (one.conda or not is_local)
        and not any(arch_refusal(one, arch) for arch in cell.archs)
    ]
    if able:
        releases = (able[-1] if one == cell.cuda else one for one in failure.matrix.file.cuda)
        yield Remedy(reason, {"cuda": list(dict.fromkeys(releases))}, guess)


def _newer_gcc(failure: Failure) -> Iterator[Remedy]:
    if (gcc := needed_gcc(failure.message)) and gcc > (failure.cell.options.gcc or 0):
        yield Remedy(f"the code needs GCC {gcc}", {"options": {"gcc": gcc}})


def _headers(failure: Failure) -> Iterator[Remedy]:
    """Include forgotten standard headers, if that is the first error. Other errors also leave names unknown."""
    if failure.kind == "compile-error" and missing_include(failure.errors[0].text):
        found = {one.header: one.name for error in reversed(failure.errors) if (one := missing_include(error.text))}
        reason = f"the project uses {', '.join(sorted(found.values()))}, without including the header"
        yield Remedy(reason, failure.extended("options", "include_headers", sorted(found)))


def _libraries(failure: Failure) -> Iterator[Remedy]:
    symbols = [name for one in failure.errors if one.kind == "undefined-symbol" for name in one.sources]
    symbols += [name for one in failure.errors for name in re.findall(r"undefined reference to .([\w:]+)", one.text)]
    found = {library: symbol for symbol in reversed(symbols) if (library := library_of(symbol))}
    if found and (failure.result.audit or failure.kind == "undefined-reference"):
        cudart = "cudart" if failure.cell.options.cudart == "shared" else "cudart_static"
        names = [name for name in sorted(found) if name != "cudart"] + [cudart, "dl", "rt", "pthread"] * (
            "cudart" in found
        )
        reason = f"the project uses {', '.join(sorted(found.values()))}, without linking the library"
        yield Remedy(reason, failure.extended("options", "link_libraries", names))


def _install_rule(failure: Failure) -> Iterator[Remedy]:
    if not failure.result.audit and _NOT_INSTALLED.search(failure.message):
        yield from _own_files(failure, "the project does not install what it builds")


def _library_with_kernels(failure: Failure) -> Iterator[Remedy]:
    left = [Path(file).name for one in failure.causes if one.kind == "kernels-not-packaged" for file in one.sources]
    globs = failure.answer.install.get("lib", []) if left else []
    if wanted := [glob for glob in globs if fnmatch.filter(left, Path(glob).name)]:
        listed = failure.matrix.package.install
        # `lib` would stop the project's own install. `lib64` is the same directory, and does not.
        place = "lib" if listed.keys() & {"bin", "lib", "include"} else "lib64"
        edit = {"package": {"install": {place: [*listed.get(place, ()), *wanted]}}}
        yield Remedy("the project does not install the library that holds its kernels", edit)


def _in_place_of_install(failure: Failure) -> Iterator[Remedy]:
    """List the files to package when the project's install step fails, or ignores DESTDIR."""
    context = " ".join(text for _, text in failure.result.cause.context) if failure.result.cause else ""
    if failure.kind in ("build-path", "dangling-link") or re.search(r"\*\*\* \[.*install|cmake_install", context):
        yield from _own_files(failure, "the project's own install step fails", guess=True)


def _own_files(failure: Failure, reason: str, guess: bool = False) -> Iterator[Remedy]:
    if rule := failure.answer.install:
        targets = {"targets": goals} if (goals := failure.answer.goals) and not failure.matrix.package.targets else {}
        yield Remedy(reason, {"package": {"install": rule, **targets}}, guess)


def _only_libraries(failure: Failure) -> Iterator[Remedy]:
    package = failure.matrix.package
    may_help = failure.kind in (*_CODE_FAILURES, *_LINK_FAILURES) and package.recipe != "meson" and not package.targets
    if may_help and failure.answer.goals:
        reason = "the failure may be in a program that the libraries do not need"
        yield Remedy(reason, {"package": {"targets": failure.answer.goals}}, guess=True)


def _make_steps(failure: Failure) -> Iterator[Remedy]:
    is_missing = re.search(r"No such file|No rule to make|cannot find|an(no|')t (open|create)", failure.message)
    if is_missing and failure.matrix.package.recipe == "make":
        yield Remedy("the Makefile may not work in parallel", {"options": {"env": {"MAKEFLAGS": "-j1"}}}, guess=True)
        yield Remedy(
            "`targets` may skip a step that make's default goal takes", {"package": {"targets": []}}, guess=True
        )


_KNOWN = (
    _sources,
    _older_cuda,
    _dependencies,
    _python_modules,
    _archs,
    _newer_gcc,
    _headers,
    _libraries,
    _install_rule,
    _library_with_kernels,
)
_GUESSED = (_older_dependency, _submodules, _in_place_of_install, _only_libraries, _make_steps, _former_major)

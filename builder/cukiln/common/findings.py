"""The finding: what the log readers and the audit both report, and what result.json stores."""

from collections.abc import Sized
from typing import Literal

import msgspec

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")

# The kinds of the audit's findings that a matrix can waive.
Waivable = Literal[
    "binary-misses-arch",
    "build-path",
    "cuda-runtime",
    "dangling-link",
    "dead-kernel",
    "device-link",
    "dlopen-unversioned",
    "driver-required",
    "file-conflict",
    "file-mode",
    "foreign-library",
    "glibc-too-new",
    "kernels-not-packaged",
    "libgfortran-too-new",
    "library-directory",
    "libstdcxx-too-new",
    "link-failed",
    "load-failed",
    "missing-arch",
    "missing-header",
    "missing-library",
    "missing-licence",
    "other-cpu",
    "outside-prefix",
    "partial-arch",
    "python-module",
    "relocation-limit",
    "rpath",
    "shared-kernel",
    "soname-taken",
    "undefined-symbol",
    "vendored-files",
    "version-mismatch",
    "version-order",
]

TRIAL = "trial"  # the phase of the findings that come from loading and linking a package
MAX_SOURCES = 20  # names kept in one finding


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    """One kind of problem on one architecture, however often it repeats."""

    kind: str
    severity: Severity
    text: str
    arch: str | None = None  # sm_90a, gfx942; None where it cannot be known
    count: int = 1
    line: int | None = None  # 1-based, of the first occurrence
    file: str | None = None  # the log or package it was found in
    hint: str | None = None
    sources: tuple[str, ...] = ()  # the source files or kernels it concerns
    phases: tuple[str, ...] = ()  # the build phases it occurred in
    cells: tuple[str, ...] = ()  # the cells it occurred in, when several were read
    only: str | None = None  # what distinguishes those cells, as in "only sm_120 under CUDA 12.8"
    waived: str | None = None  # the reason that the matrix gives for accepting it


class Cause(msgspec.Struct, frozen=True, kw_only=True):
    """The one line that explains a failure."""

    kind: str
    line: int
    text: str
    arch: str | None = None
    hint: str | None = None
    file: str | None = None  # the log that holds the line
    guess: bool = False  # no rule matched, so the line was chosen by a heuristic
    source: str | None = None  # file:line in the user's own code
    phase: str | None = None
    context: tuple[tuple[int, str], ...] = ()  # the numbered lines around it


def and_more(names: Sized) -> str:
    """The text that follows the first of several names in a finding, such as " and 2 more"."""
    return f" (and {len(names) - 1} more)" if len(names) > 1 else ""


def arch_order(arch: str | None) -> tuple[bool, int, str]:
    """A sort key for archs: oldest first, unknown last."""
    return arch is None, len((arch or "").rstrip("af")), arch or ""

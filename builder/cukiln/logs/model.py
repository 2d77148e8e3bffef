"""The values that reading a log returns."""

from typing import Any, Literal

import msgspec

from cukiln.common.findings import Cause, Finding

Result = Literal["ok", "failed", "unknown"]


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    """What a log says about its build."""

    result: Result = "unknown"
    seconds: float | None = None
    toolchain: dict[str, str] = {}
    archs: tuple[str, ...] = ()
    phases: dict[str, float | None] = {}  # seconds, where the log has time stamps
    objects: dict[str, int] = {}  # by language
    packages: tuple[str, ...] = ()  # binary RPMs


class Document(msgspec.Struct, frozen=True, kw_only=True):
    """A trace, report, profile or IR dump found in a log."""

    format: str
    overview: tuple[str, ...]
    data: dict[str, Any]
    file: str | None = None


class Build(msgspec.Struct, frozen=True, kw_only=True):
    """One of several builds that were read together."""

    name: str  # the cell id, or the path
    cause: Cause | None
    summary: Summary


class Analysis(msgspec.Struct, frozen=True, kw_only=True):
    cause: Cause | None = None  # of the first failed build
    findings: tuple[Finding, ...] = ()
    summary: Summary = Summary()
    documents: tuple[Document, ...] = ()
    builds: tuple[Build, ...] = ()
    lacking: tuple[str, ...] = ()  # the entries of `package.sources` that a failed build's kit asks for

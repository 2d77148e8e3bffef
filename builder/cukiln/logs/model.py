"""What reading a log yields."""

import msgspec

from cukiln.findings import Finding


class Cause(msgspec.Struct, frozen=True, kw_only=True):
    """The one line that explains a failure."""

    kind: str
    line: int
    text: str
    arch: str | None = None
    hint: str | None = None


class Analysis(msgspec.Struct, frozen=True, kw_only=True):
    cause: Cause | None = None
    findings: tuple[Finding, ...] = ()

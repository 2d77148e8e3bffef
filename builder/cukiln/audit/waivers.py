"""Apply the matrix's waivers: turn the findings that they accept into notes."""

from collections.abc import Iterable, Sequence
from typing import cast

from msgspec.structs import replace

from cukiln.common.findings import Finding, Waivable
from cukiln.matrix.model import Waiver


def covers(waiver: Waiver, kind: str, file: str | None) -> bool:
    """Whether a waiver applies. `libx.so` also matches usr/lib64/libx.so.1.2, so it fits every version and distro."""
    path, named = f"/{file}", f"/{waiver.file.lstrip('/')}"
    unversioned = path.partition(".so.")[0] + ".so" if ".so." in path else path
    return kind == waiver.finding and (path.endswith(named) or unversioned.endswith(named))


def waive(finding: Finding, waivers: Sequence[Waiver]) -> Finding:
    waiver = next((one for one in waivers if covers(one, finding.kind, finding.file)), None)
    return replace(finding, severity="note", hint=None, waived=waiver.reason) if waiver else finding


def unused_findings(findings: Sequence[Finding], waivers: Sequence[Waiver]) -> list[Finding]:
    return [
        Finding(kind="unused-waiver", severity="note", text=f"{one.file} has no {one.finding} finding to waive")
        for one in waivers
        if not any(covers(one, finding.kind, finding.file) for finding in findings)
    ]


def recorded(findings: Iterable[Finding]) -> list[Waiver]:
    """The waivers that an earlier audit applied."""
    return [Waiver(cast(Waivable, one.kind), one.file or "", one.waived) for one in findings if one.waived]

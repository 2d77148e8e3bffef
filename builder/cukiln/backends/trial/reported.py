"""Read the findings that the kit wrote into the build's log. Only the build can see the source and the build root."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from cukiln.common.findings import Finding
from cukiln.kit.packaging.findings import MARK

_DECODER = msgspec.json.Decoder(Finding)


def reported_findings(log: Path, known: Sequence[Finding]) -> Iterator[Finding]:
    """The kit's findings in a log.

    The kit reports the kernels that were not packaged. That counts only if the audit finds none in the packages.
    """
    has_kernels, mark = all(finding.kind != "no-kernels" for finding in known), MARK.encode()
    with log.open("rb") as lines:
        for line in (line for line in lines if mark in line):
            with suppress(msgspec.DecodeError, UnicodeError):  # the project's own output may hold the same words
                finding = _DECODER.decode(line.partition(mark)[2])
                if finding.kind != "kernels-not-packaged" or not has_kernels:
                    yield finding

"""Pass findings to the audit about what only the build can see, such as the source tree.

Every back end returns the log, so each finding is written there as a line of JSON.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence

MARK = "For the audit: "


def report(kind: str, severity: str, file: object, text: str, hint: str | None, sources: Sequence[object] = ()) -> None:
    names = [str(source) for source in sources]
    finding = {"kind": kind, "severity": severity, "file": file and str(file), "text": text, "hint": hint}
    finding |= {"sources": names[:20], "count": max(1, len(names))}
    # Names that are not UTF-8 are refused later, with a message of their own.
    line = json.dumps(finding, ensure_ascii=False).encode(errors="replace").decode()
    print(f"\n{MARK}{json.dumps(json.loads(line))}", file=sys.stderr, flush=True)


def first_of(names: Sequence[object]) -> str:
    return f"{names[0]} (and {len(names) - 1} more)" if len(names) > 1 else str(names[0])

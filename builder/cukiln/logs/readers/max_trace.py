"""Read Modular MAX's op trace and dispatch log: which matmuls ran, on what, and which left MAX's own kernels."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from cukiln.common.findings import Finding
from cukiln.common.text import counted
from cukiln.logs.archs import arch_name
from cukiln.logs.blocks import Block
from cukiln.logs.diagnostics import shown
from cukiln.logs.model import Document
from cukiln.logs.readers.base import MAX_RECORDS

# The trace names an arch only on some dispatch paths; a device's name fixes it too.
_DEVICES = {
    r"G?H[1289]00|H20": "sm_90",
    r"G?B[12]00": "sm_100",
    r"G?B300": "sm_103",
    r"A100|A800|A30": "sm_80",
    r"A10G?|A40|RTX A[456]000|RTX 30\d0": "sm_86",
    r"L4|L40S?|RTX 40\d0": "sm_89",
    r"RTX 50[5-9]0": "sm_120",
    r"T4": "sm_75",
    r"MI300[AX]|MI325X": "gfx942",
    r"MI35[05]X": "gfx950",
    r"MI2[15]0X?": "gfx90a",
}
_REST = rb"(?:(?! (?:INFO|DEBUG|WARNING):::| \[OP\] )[^\n]){1,200}"


class _Matmul(NamedTuple):
    arch: str | None
    shape: str
    types: str
    kernel: str
    separate_epilogue: bool

    @property
    def fallback(self) -> bool:
        return re.search(r"(?i)vendor|fallback|naive|(?:cu|hip|roc)blas", self.kernel) is not None


@dataclass
class _Open:
    line: int
    fields: dict[str, str] = field(default_factory=dict)
    separate_epilogue: bool = False
    parent: bytes | None = None  # the op that runs it


class MaxTrace:
    SIGNS: ClassVar[tuple[bytes, ...]] = (b"[OP] LAUNCH", b"[OP] COMPLETE", b"MATMUL GPU execution", b"Emitting interm")
    TOKEN: ClassVar[re.Pattern[bytes]] = re.compile(
        rb"\[OP\] (?P<event>LAUNCH|COMPLETE) (?P<op>(?>(?:[^\n\[]{1,600}+|\[(?!OP\]|id=)){1,40}))\[id=(?P<id>\d+)\]"
        rb"|(?P<start>MATMUL GPU execution started)|(?P<file>Emitting intermediate file)"
        rb"|MxNxK:\s+(?P<shape>\d+ ?x ?\d+ ?x ?\d+)|Data types: (?P<types>A= ?\w+\s+B= ?\w+\s+C= ?\w+)"
        rb"|Dispatching to (?P<target>\w+)|Device:\s+(?P<device>"
        + _REST
        + rb")|Executing:? (?P<kernel>"
        + _REST
        + rb")"
    )

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._running: dict[bytes, tuple[str, int]] = {}
        self._matmuls: Counter[_Matmul] = Counter()
        self._lines: dict[_Matmul, int] = {}
        self._open: _Open | None = None

    def add(self, token: re.Match[bytes], block: Block) -> None:
        name = token.lastgroup or ""
        if token["event"]:
            self._add_op(token, block)
        elif name == "file":
            self._counts["ir_files"] += 1
        elif name == "start":
            self._close()
            self._open = _Open(block.line_number(token.start()), parent=next(reversed(self._running), None))
        elif self._open:
            self._open.fields[name] = shown(token[name])

    def _add_op(self, token: re.Match[bytes], block: Block) -> None:
        matmul = self._open
        if token["event"] == b"COMPLETE":
            self._counts["completions"] += 1
            self._running.pop(token["id"], None)
            if matmul and matmul.parent == token["id"]:
                self._close()
            return
        self._counts["launches"] += 1
        if len(self._running) < MAX_RECORDS:
            self._running[token["id"]] = shown(token["op"]), block.line_number(token.start())
        if matmul and matmul.parent and token["op"].startswith(b"elementwise"):
            matmul.separate_epilogue = True
        elif matmul and re.search(rb"(?i)(?:cu|hip|roc)blas", token["op"]):
            matmul.fields.setdefault("kernel", shown(token["op"]))

    def _close(self) -> None:
        if not self._open:
            return
        fields = self._open.fields
        device = fields.get("device", "")
        by_device = next((arch for name, arch in _DEVICES.items() if re.search(rf"\b(?:{name})\b", device)), None)
        matmul = _Matmul(
            arch=by_device or arch_name(fields.get("target", "")),
            shape=fields.get("shape", "?").replace(" ", ""),
            types="/".join(dict.fromkeys(re.findall(r"= ?(\w+)", fields.get("types", "")))),
            kernel=fields.get("kernel", "MAX kernel"),
            separate_epilogue=self._open.separate_epilogue,
        )
        if matmul in self._matmuls or len(self._matmuls) < MAX_RECORDS:
            self._matmuls[matmul] += 1
            self._lines.setdefault(matmul, self._open.line)
        self._open = None

    def finish(self) -> tuple[Document, Iterator[Finding]] | None:
        self._close()
        if not self._counts and not self._matmuls:
            return None
        counts = {name: self._counts[name] for name in ("launches", "completions", "ir_files")}
        total = self._matmuls.total()
        fallbacks = sum(count for matmul, count in self._matmuls.items() if matmul.fallback)
        overview = [
            f"MAX trace: {counted(total, 'matmul')}, {fallbacks:,} fell back; {counts['launches']:,} launches, "
            f"{counts['completions']:,} completions; {counted(counts['ir_files'], 'IR file')}",
            *(
                f"  {matmul.arch or 'unknown arch'}: {count:,} of {matmul.shape} {matmul.types}: {matmul.kernel}"
                for matmul, count in self._matmuls.most_common()
            ),
        ]
        shapes = [m._asdict() | {"count": count, "fallback": m.fallback} for m, count in self._matmuls.items()]
        data = counts | {"matmuls": total, "fallbacks": fallbacks, "shapes": shapes}
        return Document(format="max-trace", overview=tuple(overview), data=data), self._findings()

    def _findings(self) -> Iterator[Finding]:
        for matmul, count in self._matmuls.items():
            name, line = f"matmul {matmul.shape} {matmul.types}", self._lines[matmul]
            if matmul.fallback:
                yield Finding(
                    kind="naive-fallback" if "naive" in matmul.kernel.lower() else "vendor-fallback",
                    severity="warning",
                    text=f"{name}: {matmul.kernel}",
                    hint="MAX's tuned kernels did not take this shape and type: try bfloat16, and static N and K.",
                    arch=matmul.arch,
                    count=count,
                    line=line,
                )
            if matmul.separate_epilogue:
                yield Finding(
                    kind="unfused-epilogue",
                    severity="warning",
                    text=f"{name}: the epilogue ran as a separate kernel",
                    hint="Only MAX's own kernels fuse an epilogue; a separate one costs a launch and a pass over C.",
                    arch=matmul.arch,
                    count=count,
                    line=line,
                )
        if self._running:
            op, line = next(reversed(self._running.values()))
            yield Finding(
                kind="op-not-completed",
                severity="warning",
                text=f"launched and never completed; the innermost is {op}",
                hint="The run hung or crashed in this op, or the trace is cut off.",
                count=len(self._running),
                line=line,
            )

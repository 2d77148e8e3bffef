"""An audit as terminal text."""

from collections.abc import Iterator, Sequence

from rich.filesize import decimal

from cukiln.audit.model import Audit


def audit_lines(title: str, audit: Audit, list_kernels: bool = False) -> list[str]:
    """Names come from the package, so control characters in them are not passed on."""
    return ["".join(c if c.isprintable() else "?" for c in line) for line in (title, *_lines(audit, list_kernels))]


def _lines(audit: Audit, list_kernels: bool) -> Iterator[str]:
    if audit.archs:
        yield from table_lines(
            ("arch", "code", "kernels", "dead", "size", "max registers", "max shared", "max stack"),
            [
                (
                    *(row.arch, "+".join(["SASS"] * row.sass + ["PTX"] * row.ptx), row.kernels, row.dead),
                    decimal(row.size),
                    *((row.max_registers, row.max_shared_memory, row.max_stack) if row.sass else (None,) * 3),
                )
                for row in audit.archs
            ],
        )
        by_jit = f"; from PTX on {_gpus(audit.jit_gpus)}" if audit.jit_gpus else ""
        yield f"  runs from SASS on {_gpus(audit.gpus)}{by_jit}"
    else:
        yield "  no GPU code"
    if list_kernels and audit.kernels:
        yield from table_lines(
            ("arch", "code", "state", "size", "registers", "shared", "stack", "kernel"),
            [
                (
                    k.arch,
                    k.code.upper(),
                    "dead" if k.dead else "live",
                    k.size,
                    k.registers,
                    k.shared_memory,
                    k.stack,
                    k.name,
                )
                for k in audit.kernels
            ],
        )
    for finding in audit.findings:
        yield f"{finding.severity}: {finding.text} [{finding.kind}]"
        if finding.hint:
            yield f"  fix: {finding.hint}"
    if not audit.findings:
        yield "no findings"


def _gpus(capabilities: Sequence[int]) -> str:
    return " ".join(f"{capability / 10:.1f}" for capability in capabilities) or "no GPU"


def table_lines(titles: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    cells = [titles, *(["-" if value is None else str(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()

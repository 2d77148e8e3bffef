"""The raw lines of each architecture."""

import re
from collections.abc import Iterable
from pathlib import Path


def split_by_arch(log: Path, out_dir: Path, archs: Iterable[str]) -> None:
    """Write `<arch>.log` for each given arch and any other that the log names."""
    lines: dict[str, list[bytes]] = {a if a.startswith(("sm_", "gfx")) else f"sm_{a}": [] for a in archs}
    with log.open("rb") as stream:
        for line in stream:
            if match := re.match(rb"\[(sm_\d+[af]?)\] ", line):
                lines.setdefault(match[1].decode(), []).append(line)
    out_dir.mkdir(parents=True, exist_ok=True)
    for arch, own in lines.items():
        (out_dir / f"{arch}.log").write_bytes(b"".join(own))

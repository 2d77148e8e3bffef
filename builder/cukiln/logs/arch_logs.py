"""Pick out the raw lines that belong to each architecture."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from cukiln.logs.archs import listed_archs, parse_arch, stated_arch, tagged_arch
from cukiln.logs.blocks import read_blocks
from cukiln.logs.chunks import decoded, path_chunks
from cukiln.logs.rules import load_rules
from cukiln.logs.rules.keywords import Keywords

MAX_ARCHS = 200  # files that one log may open

_MENTIONS = (b"sm_", b"compute_", b"gfx", b"cuda:", b"capability", b"ptxas info", b"spill stores")


def arch_lines(chunks: Iterable[bytes]) -> Iterator[tuple[str, bytes]]:
    """Yield each line that is known to belong to an architecture, once for each that it belongs to."""
    keywords = Keywords(_MENTIONS)
    entry, next_row = None, -1  # ptxas -v names the arch once, and goes on in the lines that follow
    for block in read_blocks(chunks, load_rules().breaks):
        stop = block.start
        for end in sorted(end for ends in keywords.find(block.data).values() for end in ends):
            if not stop < end < block.end:
                continue
            start = block.data.rfind(b"\n", 0, end) + 1
            line = block.line(start)
            stop, text, row = start + len(line), block.body(start), block.row(start)
            arch = tagged_arch(block, start) or stated_arch(line)
            if not arch and row == next_row and (text.startswith(b"ptxas info") or b"spill stores" in text):
                arch = None if text.endswith(b"gmem") else entry
            entry, next_row = arch, row + 1
            yield from ((name, line + b"\n") for name in ([arch] if arch else _job_archs(text)))


def _job_archs(text: bytes) -> list[str]:
    """Return the archs in one of cukiln's progress lines, such as `[3/12] CUDA sm_80,sm_86 batch.cu`."""
    words = text.split(maxsplit=3)
    is_job = len(words) == 4 and words[0].startswith(b"[") and words[1] == b"CUDA"
    return listed_archs(words[2]) if is_job else []


def split_by_arch(log: Path, out_dir: Path, archs: Iterable[str]) -> None:
    """Write `<arch>.log` for each given arch, and for any other that the log names."""
    names = {parse_arch(arch) for arch in archs}
    out_dir.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        files = {name: stack.enter_context((out_dir / f"{name}.log").open("wb")) for name in names}
        for arch, line in arch_lines(decoded(path_chunks(log), str(log))[1]):
            if arch not in files and len(files) < MAX_ARCHS:
                files[arch] = stack.enter_context((out_dir / f"{arch}.log").open("wb"))
            if arch in files:
                files[arch].write(line)

"""Make a compiler's diagnostic readable: shorten it without losing its message, and find the user's line behind it."""

import re
from collections.abc import Iterable, Iterator

from cukiln.common.text import clip, printable
from cukiln.errors import public_text
from cukiln.logs.blocks import Block

MAX_TEXT = 600
MAX_NESTING = 40
TRACE_WITHIN = 200

_MESSAGE = re.compile(r"(?<=: )(?:fatal |catastrophic )?(?:error|warning|note)\b")
_ASIDE = re.compile(r"(?<=\[with )[^][]{20,}+(?=\])|(?<= \[)[^][]*proj(?=\]$)")  # template bindings, MSBuild's project
_ARGUMENTS = re.compile(r"(?<=\w)<(?>(?:->|[^<>])*)>")
_FOLDED = "\0"
# GCC's curly quotes, after a web server or a Windows console took their UTF-8 bytes for a legacy encoding.
_GARBLED_QUOTE = re.compile(
    "|".join(quote.encode().decode(legacy) for quote in "\u2018\u2019" for legacy in ("latin-1", "cp1252", "cp437"))
)

# A Windows path may hold spaces, as in C:\Program Files (x86).
_PLACE = re.compile(rb"([A-Za-z]:[\\/][^:]+?\.\w+|[^\s:(]+\.\w+)(?::|\()(\d+)[:,)]")
_ERROR = re.compile(rb": (?:fatal |catastrophic )?error\b")
_DIAGNOSTIC = re.compile(_ERROR.pattern + rb"|: warning\b|\*\*\*|FAILED: |errors? (?:detected|generated)")
_GCC_STEP = re.compile(rb": +(?:recursively )?(?:required (?:from|by)|in .constexpr. expansion)")
_CLANG_STEP = re.compile(rb": note: (?:in instantiation of|while substituting)")
_NVCC_STEP = re.compile(rb"at line (\d+) of ([A-Za-z]:.*\S|\S+)")
_OLD_NVCC_STEP = re.compile(rb"\): here$")
_LIBRARY = re.compile(
    rb"^/usr/|^/opt/(?:rocm|rh|nvidia|cuda)|/sysroot/|/include/(?:c\+\+|cutlass|cute|thrust|cub|cuda|cccl|boost|Eigen)/"
    rb"|/targets/[\w-]+/include/|-packages/|(?:^|/)(?:third[_-]?party|3rdparty|_deps|external|vendor)/"
    rb"|^[A-Za-z]:/Program Files"
)


def shown(raw: bytes, words: Iterable[bytes] = ()) -> str:
    """Return bytes from a log as one short, harmless line with no secret in its URLs. `words` mark what matters."""
    text = public_text(printable(_GARBLED_QUOTE.sub("'", raw.decode(errors="replace")).rstrip()))
    return shortened(text, MAX_TEXT, [word.decode() for word in words])


def shortened(text: str, width: int, words: Iterable[str] = ()) -> str:
    """Fit a line into the width. Template arguments go first, from the inside out, and the message goes last."""
    if len(text) <= width:
        return text
    text = _folded(_ASIDE.sub("…", text), width)
    if len(text) <= width:
        return text
    found = [at for word in words if (at := text.find(word)) >= 0]
    marker = _MESSAGE.search(text, 0, max(found, default=len(text)) + len("catastrophic error: "))
    at = marker.start() if marker else min(found, default=0)
    place = clip(text[:at], max(width // 3, width - len(text) + at))
    message, room = text[at:], width - len(place)
    if len(message) > room:
        message = f"{message[: room * 3 // 4]}…{message[room * 3 // 4 + 1 - room :]}"
    return place + message


def _folded(text: str, width: int) -> str:
    for _ in range(MAX_NESTING):
        if len(text) + 2 * text.count(_FOLDED) <= width or not _ARGUMENTS.search(text):
            break
        text = _ARGUMENTS.sub(_FOLDED, text)
    return text.replace(_FOLDED, "<…>")


def user_source(block: Block, offset: int) -> str | None:
    """Return `file:line` of the error itself or, in an instantiation, of the place that asked for it."""
    line = block.body(offset)
    own = _PLACE.match(line)
    if not own or not _ERROR.search(line):
        return None
    before = reversed(block.around(offset, TRACE_WITHIN, 0)[:-1])
    after = iter(block.around(offset, 0, TRACE_WITHIN)[1:])
    # Each compiler lists the steps from the innermost to the outermost: GCC above the error, the others below it.
    places = [(own[1], own[2]), *reversed([*_steps(block, before, above=True)]), *_steps(block, after, above=False)]
    users = (place for place in reversed(places) if not _LIBRARY.search(place[0].replace(b"\\", b"/")))
    file, number = next(users, places[-1])
    return shown(file + b":" + number)


def _steps(block: Block, starts: Iterator[int], *, above: bool) -> Iterator[tuple[bytes, bytes]]:
    for line in map(block.body, starts):
        if _DIAGNOSTIC.search(line) or (above and b"In instantiation of" in line):
            return
        is_step = _GCC_STEP.search(line) if above else _CLANG_STEP.search(line) or _OLD_NVCC_STEP.search(line)
        if is_step and (place := _PLACE.match(line)):
            yield place[1], place[2]
        elif not above and (step := _NVCC_STEP.search(line)) and b"instantiation of" in line:
            yield step[2], step[1]

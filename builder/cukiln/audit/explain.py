"""Guess why two builds of one file differ, from the text around the differences."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_CHUNK = 1 << 16
_MAX_CHUNKS = 16
_CONTEXT = 256
_TEXT = re.compile(rb"[ -~]{4,}")
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_CAUSES = {
    r"\w{3} " + _MONTH + r" [ \d]\d \d\d:\d\d:\d\d \d{4}": "a timestamp, such as __TIMESTAMP__",
    r"\d\d:\d\d:\d\d": "the time of day, such as __TIME__",
    _MONTH + r" [ \d]\d \d{4}|\d{4}-\d\d-\d\d": "the date, such as __DATE__",
    r"tmpxft_\w+": "nvcc's temporary file names; pass --objdir-as-tempdir",
    r"_GLOBAL__N_\w+|_INTERNAL_\w+": "a name that nvcc hashes from the source's path; build at a fixed path",
    r"(?:/[\w.+@-]+){2,}": "the build path; use a fixed one or -ffile-prefix-map",
}
UNKNOWN = "unknown"


class Explanation(NamedTuple):
    cause: str
    before: str
    after: str


def _differing(a: memoryview, b: memoryview) -> Iterator[slice]:
    """The first byte ranges that differ, with enough context on each side to contain a whole string."""
    starts = (
        at for at in range(0, max(len(a), len(b)), _CHUNK) if bytes(a[at : at + _CHUNK]) != bytes(b[at : at + _CHUNK])
    )
    for _, at in zip(range(_MAX_CHUNKS), starts, strict=False):
        yield slice(max(at - _CONTEXT, 0), at + _CHUNK + _CONTEXT)


def same_bytes(a: memoryview, b: memoryview) -> bool:
    """Compare two buffers. This is many times faster than `==` on memory views, and copies neither in full."""
    return len(a) == len(b) and not any(_differing(a, b))


def explain(a: memoryview, b: memoryview) -> Explanation:
    stretches = list(_differing(a, b))
    old, new = ({text.decode(): None for at in stretches for text in _TEXT.findall(data[at])} for data in (a, b))
    lost, gained = [text for text in old if text not in new], [text for text in new if text not in old]
    for pattern, cause in _CAUSES.items():
        was, now = (set(re.findall(pattern, "\n".join(texts))) for texts in (lost, gained))
        if was - now and now - was:
            return Explanation(cause, min(was - now)[:_CONTEXT], min(now - was)[:_CONTEXT])
    if stretches and old.keys() == new.keys() and list(old) != list(new):
        return Explanation("the same strings in another order: unsorted inputs, the locale or parallel jobs", "", "")
    return Explanation(UNKNOWN, next(iter(lost), "")[:_CONTEXT], next(iter(gained), "")[:_CONTEXT])

"""Let sources with the same headers share one run of cudafe++, which turns CUDA into C++ for the host.

A planner puts END_OF_HEADERS into a source. If all that follows is plain C++, it needs no translation: cudafe++ gets
the headers alone, which are the same for every source (`anonymous.py`), and the rest is put back for the host compiler.

That compiler may work out a type in another way than nvcc, where cudafe++ would have spelled it out. The launch stubs
name each kernel's types as nvcc sees them, so that is an error, after which the whole source is translated.
"""

from __future__ import annotations

import os
import re

from .anonymous import SOURCE

END_OF_HEADERS = "struct kit_end_of_headers;"
MODULE_ID = "_00000000_14_kit_headers_cu_00000000"
_CUDA = re.compile(rb"__attribute__|<<<")  # __device__ and its like are attributes by now


def split(text: bytes, named: bytes, source: str) -> tuple[bytes, bytes]:
    """The part of an anonymous text that cudafe++ must see, and the rest of the `named` one, for the host compiler."""
    headers, end, _ = text.partition(END_OF_HEADERS.encode())
    rest = named.partition(END_OF_HEADERS.encode())[2]
    if not end or _CUDA.search(rest):
        return text, b""
    return headers.replace(b'"%s"' % os.fsencode(source), b'"%s"' % SOURCE.encode()) + end + b"\n", rest


def joined(translated: bytes, rest: bytes, module_id: str) -> bytes:
    """What cudafe++ would have made of the whole source."""
    translated = translated.replace(MODULE_ID.encode(), module_id.encode())
    headers, end, stubs = translated.partition(END_OF_HEADERS.encode())
    return b"".join([headers, end, rest, stubs])

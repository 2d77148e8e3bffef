"""Remove what terminals and loggers add to a tool's output: colour codes, byte-order marks and quoting."""

import codecs
import re
from functools import cache

from cukiln.logs.rules.keywords import Keywords

_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()][0-9A-B])")
# A colour code whose ESC was spelt out, replaced or lost. Durations such as [1m 5s] and [2min 5s] only look like one.
_SPELT = rb"\\(?:x1[bB]|0?33|u001[bB]|[eE])|#033|\^\[|<?ESC>?|&#27;|" + "␛|←|\ufffd".encode()
_BROKEN_ESCAPE = re.compile(
    rb"(?:%s)\[[\d;]{0,40}[mK]|\[\d[\d;]{0,40}m(?!(?:in)? ?[\d.]{1,9}s\b|s\]|in\])(?:\[K)?|\[m\[K" % _SPELT
)
_RESETS = (b"[0m", b"[00m", b"[39m", b"[0;m", b"[m[K", b"[m\\", b"[m^[")  # these show that a text has such codes

# colcon's events.log quotes each line of each package as Python would, between the ticks of a timer.
_EVENTS = (b"Line: {'line': b", b") TimerEvent: {}")
_EVENT = re.compile(
    rb"""(?m)^(\[[\d.]++\] )\((?:-\) TimerEvent: \{\}|([\w.+-]++)\) Std(?:out|err)Line: \{'line': b['"](.*)['"]\})$"""
)
_QUOTED_BYTE = re.compile(rb"\\(?:x([0-9a-f]{2})|(.))")
_CONTROLS = {b"n": b"", b"r": b"", b"t": b"\t"}


@cache
def _signs() -> Keywords:
    return Keywords([*_RESETS, *_EVENTS, codecs.BOM_UTF8])


def strip_escapes(data: bytes) -> bytes:
    """Return the text as a terminal would show it, less the CR of CRLF. Every line stays one line."""
    data = _without_codes(data)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r\n", b"\n")
    found = _signs().find(data)
    if any(sign in found for sign in _EVENTS):
        data = _without_codes(_EVENT.sub(_unquoted, data))
    if any(sign in found for sign in _RESETS):
        data = _BROKEN_ESCAPE.sub(b"", data)
    # A log that was joined from several files has the mark of each.
    return data.replace(codecs.BOM_UTF8, b"") if codecs.BOM_UTF8 in found else data


def _without_codes(data: bytes) -> bytes:
    return _ESCAPE.sub(b"", data) if b"\x1b" in data else data


def _unquoted(event: re.Match[bytes]) -> bytes:
    stamp, package, quoted = event.groups()
    return b"%s%s> %s" % (stamp, package, _QUOTED_BYTE.sub(_byte, quoted).replace(b"\n", b" ")) if package else b""


def _byte(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 16)]) if escape[1] else _CONTROLS.get(escape[2], escape[2])

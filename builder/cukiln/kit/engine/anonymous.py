"""Hide a source's name from cicc and cudafe++, so that sources with the same headers look alike up to their own code.

That is what lets them share a snapshot (`snapshots.py`). The names are put back into the outputs and the messages.
"""

from __future__ import annotations

import os
import re
from pathlib import Path

from .graph import Job
from .preprocessed import has_marker_in_string, is_projects, runs

SOURCE, _STEM = "/kit-6b1f-source.cu", "kit-6b1f-stem"
# With these, a name may reach an output in a form in which it cannot be put back.
_KEEPS_NAMES = ("--debug_mode", "-g", "-lto", "-olto")
_STRICT = ("--promote_warnings", "--diag_error")


def can_hide(job: Job) -> bool:
    """Whether a cicc or cudafe++ can do without its source's name. A name that would need escapes is left alone."""
    is_plain = re.fullmatch(r"[\w./+@=, -]+", job.source, re.ASCII)
    return bool(is_plain) and not any(word in _KEEPS_NAMES for word in job.stage.words)


def file_name(name: str, source: str) -> str:
    """The stand-in for the name of one of nvcc's temporary files, which start with the source's stem."""
    stem = Path(source).stem
    return _STEM + name.removeprefix(stem) if name.startswith(f"{stem}.") else name


def restored(output: bytes, source: str) -> bytes:
    return output.replace(SOURCE.encode(), os.fsencode(source)).replace(_STEM.encode(), os.fsencode(Path(source).stem))


def text(preprocessed: bytes, job: Job) -> bytes:
    """Call the source SOURCE, and name each of the project's headers only from its first line of code on.

    Until then line markers and blank lines are all that tells two sources apart, even if one reaches a header through
    another. Every line of code keeps its number, and whether it is in a header.
    """
    # Code that can ask for its file's name must get the real one. cicc then takes the source for a header, and does not
    # warn of its unused static functions and variables. So where a warning can fail the compile, nothing is changed.
    keeps_name = b"__builtin_FILE" in preprocessed or b"__builtin_source_location" in preprocessed
    is_strict = any(word.startswith(_STRICT) for word in job.stage.words) or b"diag_error" in preprocessed
    if (keeps_name and is_strict) or has_marker_in_string(preprocessed):
        return preprocessed
    nameless = b'\n# 1 "%s"' % SOURCE.encode()
    pieces = [nameless]
    held_back = [b""]  # for each open file, the marker that enters it, until that has been written
    source = None
    for line, file, flags, lines in runs(preprocessed):
        source = source or file
        is_own, step = file == source or is_projects(file), flags[:2]
        file = b'"%s"' % SOURCE.encode() if file == source and not keeps_name else file
        if step == b" 1":
            held_back.append(b"\n# %s %s%s" % (line, file, flags) if is_own else b"")
            flags = flags[2:] if is_own else flags
        elif step == b" 2" and len(held_back) > 1:
            was_entered = not held_back.pop()
            if is_own and was_entered:
                pieces.append(nameless + b" 2")
            flags = flags if was_entered and not is_own else flags[2:]
        if not is_own or lines.strip():
            pieces += [held_back[-1], b"\n# %s %s%s" % (line, file, flags), lines]
            held_back[-1] = b""
    return b"".join(pieces)[1:].rstrip(b"\n") + b"\n"

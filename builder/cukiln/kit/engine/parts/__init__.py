"""A build that compiles only one *part*'s share of a cell, for `cukiln build --part`.

1. The *survey* (`survey.py`) runs the project's own build, but compiles nothing. It notes each call, and leaves a
   *placeholder* for its output (`placeholders.py`). Only a build system's checks of the compiler really run.
2. Each call is cut into *units*: one for each arch, or the whole of a C or C++ file (`units.py`). Their cost is
   estimated from the sources' text (`costs.py`), so every runner comes to the same list.
3. cukiln deals the units out, and the calls that hold this part's *share* are run again, for real (`share.py`).

If the build has run a placeholder, as it would a code generator, cukiln starts the survey again. The sources of that
program are then compiled at once, on every runner.

What a part leaves behind is entries of the two caches. Their keys cover all inputs, so a wrong guess here costs time
in the last step and never changes its bytes. Every call imports this file, so it holds only the paths.
"""

from __future__ import annotations

from pathlib import Path

ORDERS = Path("/opt/engine/part")  # cukiln mounts it, for a part only
AT_ONCE = "at-once.json"  # in ORDERS: the digests of the sources that the survey compiles
SHARE = "share.json"  # in ORDERS, after the survey: the names of this part's units
NOTES = Path("/tmp/kit-part")  # in the sandbox's own /tmp, from the start of the survey


def is_part() -> bool:
    return ORDERS.exists() and NOTES.exists()


class Surveyed(Exception):
    """Ends a part's build early."""


def end_of_compiles() -> None:
    """A recipe calls this once it has asked for all its compiles. A part has nothing to install."""
    if is_part():
        raise Surveyed

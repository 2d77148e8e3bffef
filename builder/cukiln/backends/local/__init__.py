"""The `local` back end: conda-forge's toolchains in a sandbox."""

from pathlib import Path

from cukiln.backends.base import Session
from cukiln.backends.local.backend import Local


def create(session: Session, scheduler: str | None = None, clock_ahead: int = 0, parts: Path | None = None) -> Local:
    """Create the back end. `scheduler` is a Dask cluster's address. `clock_ahead` advances the clock, in seconds.

    `parts` is a directory with the files that the runs of `build --part` wrote.
    """
    return Local(session, scheduler, clock_ahead, parts)

"""The `local` back end: conda-forge's toolchains in a sandbox."""

from cukiln.backends.base import Session
from cukiln.backends.local.backend import Local


def create(session: Session, scheduler: str | None = None, clock_ahead: int = 0) -> Local:
    """Create the back end. `scheduler` is a Dask cluster's address. `clock_ahead` advances the clock, in seconds."""
    return Local(session, scheduler, clock_ahead)

"""The `container` back end: the distro's own compilers and NVIDIA's packages, on Docker or Podman."""

from cukiln.backends.base import Session
from cukiln.backends.container.backend import Containers
from cukiln.backends.container.engine import connect

__all__ = ["check", "create"]


def check() -> None:
    """Raise a MachineError, with the fix, unless an engine answers."""
    connect().close()


def create(session: Session, image: str | None = None, push: bool = False) -> Containers:
    """Create the back end. `image` names the runtime images to make, and `push` sends them to their registry."""
    return Containers(session, image, push)

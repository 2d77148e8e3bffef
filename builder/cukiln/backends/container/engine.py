"""Connect to Docker or Podman, and turn their failures into errors with a fix."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import docker
from docker.errors import APIError, DockerException
from requests import RequestException
from urllib3.exceptions import HTTPError

from cukiln.errors import MachineError

TIMEOUT = 300  # seconds, for requests that do not wait on a build or a transfer
FAILURES = (DockerException, RequestException, HTTPError)

_START = """start one, or point DOCKER_HOST at one that runs:
    Docker:  sudo systemctl start docker
    Podman:  systemctl --user start podman.socket && export DOCKER_HOST=unix://$XDG_RUNTIME_DIR/podman/podman.sock"""
_ACCESS = (
    "join the socket's group (sudo usermod -aG docker $USER, then log in again), or point DOCKER_HOST at a "
    "rootless engine"
)


def _caused_by(error: BaseException | None, kind: type[BaseException]) -> bool:
    return error is not None and (isinstance(error, kind) or _caused_by(error.__cause__ or error.__context__, kind))


def explain(error: Exception) -> str:
    """The engine's own error message, without the request line that the SDK adds."""
    return str(error.explanation or error) if isinstance(error, APIError) else str(error)


def connect() -> docker.DockerClient:
    try:
        return docker.from_env(timeout=TIMEOUT)  # asks the engine for its version
    except (*FAILURES, ValueError) as error:
        address = os.environ.get("DOCKER_HOST") or "the default socket"
        if _caused_by(error, PermissionError):
            raise MachineError(f"permission denied on the container engine at {address}", _ACCESS) from None
        if _caused_by(error, FileNotFoundError):
            raise MachineError(f"there is no container engine at {address}", _START) from None
        if _caused_by(error, ConnectionRefusedError):
            raise MachineError(f"the container engine at {address} refused the connection", _START) from None
        raise MachineError(f"cannot talk to a container engine at {address}: {error}", _START) from None


@contextmanager
def doing(what: str, fix: str = "see the engine's own log") -> Iterator[None]:
    try:
        yield
    except FAILURES as error:
        raise MachineError(f"cannot {what}: {explain(error)}", fix) from None

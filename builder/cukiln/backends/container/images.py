"""Pull, pin, build and push images."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from docker import DockerClient
from docker.errors import APIError, DockerException, NotFound
from docker.models.images import Image

from cukiln.backends.container.engine import doing
from cukiln.errors import BuildError, MachineError
from cukiln.render.files import CONTAINERFILE
from cukiln.render.root import BY_ID, pinned_reference, repository_of
from cukiln.toolchain.lockfile import Lock

_PULL_FIX = "check the name, the network and `docker login`; to use a mirror, set container.registry in the matrix"
_COLOUR = re.compile(r"\x1b\[\d*m")


def find(client: DockerClient, name: str) -> Image | None:
    with doing(f"look up the image {name}"):
        try:
            return client.images.get(name)
        except NotFound:
            return None


def _error_in(event: dict[str, Any]) -> str | None:
    return event.get("error") or event.get("errorDetail", {}).get("message") or None


def _transfer(events: Iterable[dict[str, Any]]) -> None:
    """Follow a pull or a push to its end. One that fails midway still has the HTTP status 200."""
    for event in events:
        if error := _error_in(event):
            raise DockerException(error)


def obtain(client: DockerClient, name: str) -> Image:
    return find(client, name) or _pull(client, name)


def _pull(client: DockerClient, name: str) -> Image:
    with doing(f"pull the base image {name}", _PULL_FIX):
        _transfer(client.api.pull(name, stream=True, decode=True))
        return client.images.get(name)


def _short(name: str) -> str:
    return repository_of(name).removeprefix("docker.io/").removeprefix("library/")


def _pin_of(image: Image, name: str) -> str:
    references = [name] if "@" in name else sorted(image.attrs.get("RepoDigests") or ())
    digests = [reference.partition("@")[2] for reference in references if _short(reference) == _short(name)]
    return digests[0] if digests else f"{BY_ID}{image.id}"


def resolve(client: DockerClient, name: str, note: Callable[[str], None]) -> str:
    """An image's current digest in its registry. Falls back on the local copy if the registry lacks it or is down."""
    if not (copy := find(client, name)):
        return _pin_of(_pull(client, name), name)
    pin = _pin_of(copy, name)
    if "@" in name or name.startswith("localhost/") or pin.startswith(BY_ID):
        return pin
    try:
        return _pin_of(_pull(client, name), name)
    except MachineError as error:
        note(f"{error.message}; pinning the copy that the container engine already has")
        return pin


def obtain_pinned(client: DockerClient, lock: Lock, name: str) -> None:
    pin = lock.platform.images[name]
    if not pin.startswith(BY_ID):
        obtain(client, pinned_reference(lock, name))
    elif not (image := find(client, name)) or f"{BY_ID}{image.id}" != pin:
        raise MachineError(
            f"the engine's {name} is {'not the image' if image else 'missing, and no registry has the one'} "
            f"that {lock.path} pins",
            "load that image, or run `cukiln lock --update --backend container`",
        )


def _build_events(client: DockerClient, context: Path, tag: str) -> Iterator[dict[str, Any]]:
    try:
        yield from client.api.build(
            path=str(context),
            dockerfile=CONTAINERFILE,
            tag=tag,
            nocache=True,
            rm=True,
            forcerm=True,
            decode=True,
            network_mode=os.environ.get("CUKILN_CONTAINER_NETWORK") or None,
        )
    except APIError as error:  # a Containerfile that does not parse
        yield {"error": error.explanation or str(error)}


def build(client: DockerClient, context: Path, tag: str, log: IO[str]) -> Image:
    """Build the directory's Containerfile."""
    with doing(f"build the image {tag}"):
        for event in _build_events(client, context, tag):
            log.write(_COLOUR.sub("", event.get("stream", "")))
            log.flush()
            if error := _error_in(event):
                log.write(f"{error.strip()}\n")
                raise BuildError(f"the image {tag} did not build: {error.strip()}")
        return client.images.get(tag)


def push(client: DockerClient, name: str, tag: str) -> None:
    with doing(f"push {name}:{tag}", "check the name, the network and `docker login`"):
        _transfer(client.api.push(name, tag, stream=True, decode=True))

"""What a cell's container images are made from. Templates see this as `root`."""

import re

from msgspec import Struct
from msgspec.structs import replace

from cukiln.errors import InputError
from cukiln.kit.cpu import Cpu
from cukiln.matrix.facts import Distro
from cukiln.matrix.model import Cell, Matrix
from cukiln.matrix.sections.chroots import NVIDIA_REPOSITORIES
from cukiln.matrix.sections.container import Container, Repository, Sources
from cukiln.toolchain.lockfile import Lock

BY_ID = "id:"  # starts the pin of an image that came from no registry, and so has no digest


class Root(Struct, frozen=True):
    base: str  # with its digest, once it is pinned
    repositories: tuple[Repository, ...]  # if empty, the base image's own are used
    cuda: Repository


def unpinned_root(settings: Container, distro: Distro) -> Root:
    """A cell's root before pinning. Default images are named in full, because Podman assumes no registry."""
    sources = settings.distros.get(distro.id, Sources())
    image = sources.image or f"{settings.registry}/{'' if '/' in distro.image else 'library/'}{distro.image}"
    url = f"{(settings.cuda_mirror or NVIDIA_REPOSITORIES).rstrip('/')}/{distro.cuda_repo}/{distro.cpu.nvidia}"
    return Root(image, sources.repositories, sources.cuda or Repository(url, f"{url}/{distro.cuda_key}.pub"))


def base_image(matrix: Matrix, cell: Cell) -> str:
    return unpinned_root(matrix.file.container, cell.target).base


def repository_of(image: str) -> str:
    """The name without its tag and digest."""
    return re.sub(r"(:[^/:@]+)?(@.*)?$", "", image)


def pinned_reference(lock: Lock, image: str, cpu: Cpu | None = None) -> str:
    pin = lock.platform_of(cpu).images.get(image)
    if pin is not None and not re.fullmatch(rf"({BY_ID})?sha256:[0-9a-f]{{64}}", pin):
        raise InputError(
            f"{lock.path}: the pin of {image} is not a digest", "restore it, or run `cukiln lock --update`"
        )
    return image if pin is None or pin.startswith(BY_ID) else f"{repository_of(image)}@{pin}"


def make_root(matrix: Matrix, lock: Lock, cell: Cell) -> Root:
    root = unpinned_root(matrix.file.container, cell.target)
    return replace(root, base=pinned_reference(lock, root.base, cell.cpu))

"""The `container` section: where base images and packages come from."""

from typing import Annotated

from msgspec import Struct

from cukiln.matrix.convert import Parse, Split
from cukiln.matrix.facts import find_distro
from cukiln.matrix.values import doc, shaped

# An image's name without its tag, after the grammar of the OCI distribution project.
_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_HOST = r"[A-Za-z0-9][A-Za-z0-9.-]*(?::\d+)?"
IMAGE_NAME = rf"(?:{_HOST}/)?{_PART}(?:/{_PART})*"

Image = Annotated[
    str, shaped(rf"{IMAGE_NAME}(:\w[\w.-]{{0,127}})?(@sha256:[0-9a-f]{{64}})?", "give an image, like debian:12")
]
Registry = Annotated[str, shaped(rf"{_HOST}(/{_PART})*", "give a host and an optional path, without https://")]
Address = Annotated[
    str,
    shaped(r"(https?|file)://[\w.~:/%+-]+", "give an http(s):// or file:// URL with no password, query or variable"),
]
Word = Annotated[str, shaped(r"\w[\w./+-]*", "use letters, digits and . / + _ -")]
DistroId = Annotated[str, Parse(lambda text: find_distro(text).id)]


class Repository(Struct, frozen=True):
    url: Annotated[Address, doc("The repository; file:// is a path in the base image")]
    key: Annotated[Address, doc("The public key that it is signed with")]
    suite: Annotated[Word | None, doc("apt: a suite such as bookworm; omitted, the repository is flat")] = None
    components: Annotated[tuple[Word, ...], Split(), doc("apt: the suite's components")] = ("main",)


class Sources(Struct, frozen=True):
    image: Annotated[Image | None, doc("The base image")] = None
    repositories: Annotated[tuple[Repository, ...], doc("Replace the base image's own repositories")] = ()
    cuda: Annotated[Repository | None, doc("Replaces NVIDIA's repository")] = None


class Container(Struct, frozen=True):
    registry: Annotated[Registry, doc("Where the default base images come from")] = "docker.io"
    cuda_mirror: Annotated[Address | None, doc("A copy of NVIDIA's compute/cuda/repos directory")] = None
    distros: Annotated[dict[DistroId, Sources], doc("Other sources for some distros")] = {}

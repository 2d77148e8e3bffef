"""The `mock` and `copr` sections. Copr's server and token are the user's, so they are never in a matrix."""

import re
from typing import Annotated

from msgspec import Struct

from cukiln.common.downloads import public_url
from cukiln.kit.cpu import CPUS
from cukiln.matrix.convert import Parse
from cukiln.matrix.facts import Distro, find_distro
from cukiln.matrix.values import doc, shaped

NVIDIA_REPOSITORIES = "https://developer.download.nvidia.com/compute/cuda/repos"
_UNITS = {"s": 1, "m": 60, "h": 3600}


def parse_duration(text: str) -> int:
    match = re.fullmatch(r"(\d{1,7}(?:\.\d+)?) ?(s|m|h|min)", text.lower(), re.ASCII)
    if not match or (seconds := int(float(match[1]) * _UNITS[match[2][0]])) < 1:
        raise ValueError(f"{text!r} is not a duration; write it like 90m or 8h")
    return seconds


# A mock config passes through a regex substitution, Python, Jinja2 and an INI parser. These characters are special to
# none of them.
Location = Annotated[
    str,
    shaped(r"(https?|file)://[\w.~:/@+=%$-]+", "give an http(s):// or file:// URL of letters, digits and .~:/@+=%$_-"),
]
# file:// is accepted here, so that older matrices still load. The copr back end refuses it later.
CoprLocation = Annotated[
    str,
    shaped(
        r"(https?|file)://[\w.~:/@+=%$-]+|copr://@?\w[\w.-]*/\w[\w.:-]*",
        "give copr://owner/project, or an http(s):// URL of letters, digits and .~:/@+=%$_-",
    ),
]
ChrootName = Annotated[str, shaped(r"(eol/)?\w[\w.+-]{0,63}", "give a chroot's name, like rocky+epel-9")]
DistroName = Annotated[str, Parse(lambda text: find_distro(text).id)]


class Repository(Struct, frozen=True):
    url: Annotated[Location, doc("The base URL; dnf fills in $releasever and $basearch")]
    key: Annotated[Location, doc("The public key that signs its packages")]

    @property
    def public(self) -> "Repository":
        """A copy without the user names and passwords in its addresses."""
        return Repository(public_url(self.url), public_url(self.key))


class ChrootSettings(Struct, frozen=True):
    chroots: Annotated[dict[DistroName, ChrootName], doc("A distro's chroot, in place of the usual one")] = {}
    cuda_mirror: Annotated[Location | None, doc("A mirror of NVIDIA's compute/cuda/repos directory")] = None
    timeout: Annotated[int | None, Parse(parse_duration), doc("How long one cell may build, like 90m or 8h")] = None

    def chroot(self, distro: Distro, usual: str | None) -> str:
        """A CPU at the end of a name gives way to the cell's, so that one name serves all."""
        name = f"{self.chroots.get(distro.id) or usual}"
        stem, _, ending = name.rpartition("-")
        return f"{stem if ending in CPUS else name}-{distro.cpu}"

    def cuda_repository(self, distro: Distro) -> str:
        """The address of NVIDIA's repository for a distro, without the mirror's password."""
        return public_url(self.private_cuda_repository(distro))

    def private_cuda_repository(self, distro: Distro) -> str:
        """That address with the password, for the program that downloads from it."""
        return f"{(self.cuda_mirror or NVIDIA_REPOSITORIES).rstrip('/')}/{distro.cuda_repo}/{distro.cpu.nvidia}"


class Mock(ChrootSettings, frozen=True):
    repositories: Annotated[tuple[Repository, ...], doc("More repositories for the build root")] = ()
    ccache: Annotated[bool, doc("Whether to use the compile cache")] = True


Project = Annotated[str, shaped(r"(@?\w[\w.-]{0,63}/)?\w[\w.-]{0,99}", "write project, user/project or @group/project")]


class Copr(ChrootSettings, frozen=True):
    project: Annotated[Project | None, doc("project, user/project or @group/project; default package.name")] = None
    repositories: Annotated[tuple[CoprLocation, ...], doc("More repositories: base URLs, or copr://owner/project")] = ()

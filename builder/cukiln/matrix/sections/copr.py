"""The `copr` section. The server and the token are the user's, so they are never in a matrix."""

from typing import Annotated

from cukiln.matrix.sections.mock import ChrootSettings, Location
from cukiln.matrix.values import doc, shaped

Project = Annotated[str, shaped(r"(@?\w[\w.-]{0,63}/)?\w[\w.-]{0,99}", "write project, user/project or @group/project")]


class Copr(ChrootSettings, frozen=True):
    project: Annotated[Project | None, doc("project, user/project or @group/project; default package.name")] = None
    repositories: Annotated[tuple[Location, ...], doc("Base URLs of more repositories for the build root")] = ()

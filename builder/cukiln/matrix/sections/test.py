"""The `test` section: what `cukiln test` runs once a cell is installed."""

import re
from typing import Annotated, Literal

from msgspec import Struct
from packaging.requirements import InvalidRequirement, Requirement

from cukiln.matrix import values as v
from cukiln.matrix.convert import DefaultKey, Parse
from cukiln.matrix.sections.chroots import parse_duration
from cukiln.matrix.values import doc


def _requirement(text: str) -> str:
    """Validate a distro package or a Python requirement. Neither may look like an option or a URL."""
    if re.fullmatch(r"\w([\w.+()-]|\{cuda\})*", text, re.ASCII):
        return text
    try:
        if not Requirement(text).url:
            return text
    except InvalidRequirement:
        pass
    raise ValueError(f"{text!r} is not allowed; give a package's name or, for a wheel, a requirement like pytest>=8")


_Requires = dict[Literal["all", "rpm", "deb", "wheel"], tuple[Annotated[str, Parse(_requirement)], ...]]
_Commands = tuple[Annotated[str, v.shaped(r"\S[\s\S]*", "give a shell command")], ...]


class Test(Struct, frozen=True):
    files: Annotated[tuple[v.Inside, ...], doc("Files and directories of the source that the commands need")] = ()
    requires: Annotated[_Requires, DefaultKey("all"), doc("Packages that the commands need")] = {}
    run: Annotated[_Commands, doc("Shell commands that need no GPU")] = ()
    gpu: Annotated[_Commands, doc("Shell commands that run only where there is a GPU")] = ()
    timeout: Annotated[int, Parse(parse_duration), doc("How long one command may take, like 90s or 2h")] = 1800

"""The `wheels` section."""

from typing import Annotated

from msgspec import Struct

from cukiln.matrix import values as v
from cukiln.matrix.values import doc

_PART = r"([A-Za-z0-9]|\{(cuda|cuda_major|torch|arch_set)\})"
Name = Annotated[
    str,
    v.shaped(
        rf"(?=.{{1,100}}$){_PART}([._-]?{_PART})*",
        "give a project's name, like foo-cu{cuda_major}; it may also hold {cuda}, {torch} and {arch_set}",
    ),
]


class Wheels(Struct, frozen=True):
    name: Annotated[Name | None, doc("The name to publish under, like foo-cu{cuda_major}; default the project's")] = (
        None
    )
    local_version: Annotated[bool, doc("Whether the version names the variant, as in +cu130; PyPI refuses that")] = True
    stable_abi: Annotated[bool, doc("Promise that only torch's stable ABI is used; the build checks it")] = False
    needs_toolkit: Annotated[
        bool, doc("The package compiles at run time, so its import is checked with nvcc installed")
    ] = False
    build_requires: Annotated[v.Requirements, doc("What the build needs and its pyproject.toml leaves out")] = ()
    torch_index: Annotated[v.Url | None, doc("An index to ask before PyPI; {cuda} stands for 130")] = None

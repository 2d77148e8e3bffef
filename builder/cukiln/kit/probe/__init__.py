"""Ask a project's build system what it would do. `cukiln init` runs this in the sandbox, and nothing is built."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ..description import WORK
from ..downloads import Download

ANSWER = WORK / "answer.json"
# The name of a variable that may choose the GPU archs.
ARCH_NAME = re.compile(r"(?i)(\w*[_-])?(\w*arch(s|es|itectures?)?|gencodes?|sms?|ccs|compute|gpu_target)([_-][\w-]+)?")


@dataclass
class Switch:
    """An option of the project's with a few possible values."""

    value: str
    choices: list[str]  # for a boolean, the false value comes first
    is_boolean: bool = False


@dataclass
class Answer:
    error: str = ""  # why the build system stopped, in its own words
    version: str = ""
    switches: dict[str, Switch] = field(default_factory=dict)
    arch_variables: dict[str, str] = field(default_factory=dict)  # the likely ones, with their values
    needs: list[str] = field(default_factory=list)  # the packages that it requires and the libraries that it links
    optional: list[str] = field(default_factory=list)  # the packages that it can do without
    headers: list[str] = field(default_factory=list)  # the headers that it includes, among those asked about
    compiles_cuda: bool = False
    names_archs: bool = False  # whether its commands have arch flags, valid or not
    archs: list[int] = field(default_factory=list)  # the compute capabilities that its commands name
    installs: bool = True
    prefixes: list[str] = field(default_factory=list)  # its own variables for where it installs
    libraries: list[str] = field(default_factory=list)  # that it makes, as paths from its build or source directory
    # The targets that make the libraries to package; empty for the default target.
    goals: list[str] = field(default_factory=list)
    install: dict[str, list[str]] = field(default_factory=dict)  # the `package.install` that would suit it
    downloads: list[Download] = field(default_factory=list)  # the entries that `package.sources` lacks
    lacks_openmp: bool = False  # whether it uses OpenMP, but links a library without it


def error_in(output: str, pattern: str) -> str:
    """The lines of a failed program's output that match, or else its end."""
    return "\n".join(re.findall(pattern, output, re.MULTILINE)) or output[-500:] or "it gave no reason"

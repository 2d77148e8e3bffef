"""The only reader of `nvcc --dryrun`, which lists the stages that nvcc would run."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from ..process import measured
from .command import Command, Mode
from .options import Role

# The kinds of stage. NVIDIA's programs are identified by name, and the host compiler's runs by their purpose.
CICC, PTXAS, CUDAFE, FATBINARY = "cicc", "ptxas", "cudafe++", "fatbinary"
PREPROCESS = "preprocess"
HOST = "host"  # compiles what cudafe++ left of a CUDA source
COMPILE = "compile"  # compiles a C, C++ or assembly source
LINK = "link"  # links, or does something unknown

_OUTPUT_OPTIONS = {
    CICC: ("-o", "-olto", "--stub_file_name"),
    CUDAFE: ("--gen_c_file_name",),
    FATBINARY: ("--create", "--embedded-fatbin"),
    PTXAS: ("-o",),
}
_DEPENDENCIES = "-- Filter Dependencies -- > "


class NotUnderstood(Exception):
    """The engine cannot split this call into stages, so it must run unchanged."""


class Stage:
    """One program that a call runs."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)

    @cached_property
    def command(self) -> Command:
        """The stage as a parsed command. Only for a stage that runs the host compiler."""
        return Command(self.words[0], self.words[1:])

    @cached_property
    def kind(self) -> str:
        if (program := self.words[0].rpartition("/")[2]) in _OUTPUT_OPTIONS:
            return program
        if program == "nvlink" or any(file.endswith("link.stub") for file in self.command.inputs):
            return LINK
        if self.command.mode is Mode.OBJECT:
            return HOST if any(file.endswith(".cudafe1.cpp") for file in self.command.inputs) else COMPILE
        return PREPROCESS if self.command.has("-E") else LINK

    def option(self, name: str) -> str | None:
        """The last value of an option of one of NVIDIA's programs, which all take `name value` or `name=value`."""
        for at in reversed(range(len(self.words))):
            found, equals, value = self.words[at].partition("=")
            if found == name:
                return value if equals else next(iter(self.words[at + 1 :]), None)
        return None

    @cached_property
    def outputs(self) -> list[str]:
        """The files that it makes and that anything else needs."""
        if self.kind in (PREPROCESS, HOST, COMPILE):
            return list(filter(None, [self.command.output]))
        return list(filter(None, map(self.option, _OUTPUT_OPTIONS.get(self.kind, ["-o"]))))

    @cached_property
    def arch(self) -> str | None:
        """The one arch that it works for, as in sm_90a. The host's stages have none."""
        if self.kind in (CICC, PTXAS):
            return f"sm_{named.partition('_')[2]}" if (named := self.option("-arch")) else None
        macros = (
            dict(value.partition("=")[::2] for value in self.command.values("-D")) if self.kind == PREPROCESS else {}
        )
        if not (number := macros.get("__CUDA_ARCH__", "")[:-1]):
            return None
        if "__CUDA_ARCH_SPECIFIC__" in macros or f"__CUDA_ARCH_FEAT_SM{number}_ALL" in macros:
            return f"sm_{number}a"
        return f"sm_{number}{'f' if '__CUDA_ARCH_FAMILY_SPECIFIC__' in macros else ''}"


class Listing(NamedTuple):
    stages: list[Stage]
    env: dict[str, str]  # what nvcc sets for them
    messages: str = ""  # nvcc's own warnings or, with -v, all that it lists
    dependency_file: str | None = None  # the one that nvcc itself would write


def parse(text: str) -> Listing:
    stages, messages, dependency_files = [], [], []
    env: dict[str, str] = {}
    for line in text.splitlines():
        body = line.removeprefix("#$ ")
        if body == line:
            messages.append(f"{line}\n")
        elif setting := re.match(r"(\w+)=(.*)", body):
            env[setting[1]] = setting[2].strip()
        elif body.startswith(_DEPENDENCIES):
            dependency_files.append(body.removeprefix(_DEPENDENCIES).strip())
        elif not body.startswith("rm "):
            stages.append(Stage(_shell_words(body.replace("$CICC_PATH", env.get("CICC_PATH", "")))))
    if len(dependency_files) > 1:
        raise NotUnderstood("several sources, each with a dependency file")
    return Listing(stages, env, "".join(messages), *dependency_files)


def _shell_words(line: str) -> list[str]:
    """Split one listed line. nvcc runs it in a shell, so it is accepted only if the shell would expand nothing."""
    unquoted = re.sub(r'"(?:\\.|[^"\\])*"|\\.', "", line)
    if line.startswith("--") or re.search(r"[<>|;&*?~(){}\[]|\s#", unquoted) or re.search(r"(?<!\\)(\$[\w{(]|`)", line):
        raise NotUnderstood(line)
    try:
        return shlex.split(re.sub(r"\\\\|\\([$`])", lambda escape: escape[1] or escape[0], line))
    except ValueError:  # a word with a line break in it
        raise NotUnderstood(line) from None


def dry_run(command: Command, directory: str) -> Listing:
    """List an nvcc command's stages, with their files in `directory`."""
    command = command.with_arguments(one for one in command.arguments if one.role is not Role.SCHEDULING)
    words = [command.program, "--dryrun", "--keep", "--keep-dir", directory, *command.words]
    outcome = measured(words, executable=os.environ.get("KIT_NVCC"), env=command.environment())
    if outcome.code:
        raise NotUnderstood(outcome.output)
    listing = parse(outcome.output)
    return listing._replace(messages=outcome.output) if command.has("-v") else listing

"""Describe a stage as an action. Its command is its cache key, so whatever does not shape the result is left out."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..compiler.command import Command
from ..compiler.listing import CUDAFE, PREPROCESS
from ..compiler.options import Role
from ..cpu import this_cpu
from .graph import ARCH_IN_NAME, Graph, Job
from .paths import Paths, without_check
from .store import sha256

# A build for another Python puts the same object into a directory with another tag.
_PYTHON_TAG = re.compile(rf"(?:(?<![^\W_])(?:cpython-|cp)3|(?<=linux-{this_cpu()}-)3\.)\d+t?(?=.*/)")
_OF_A_PYTHON = re.compile(r"/python3\.\d+t?(/|$)")
_LATE_COLLECTION = "--param=ggc-min-heapsize=1000000"  # KiB; GCC spends a tenth of its time collecting garbage


def file_names(graph: Graph, job: Job, files: Iterable[str], outputs: Iterable[str]) -> dict[str, str]:
    """The name of each file in the action's directory. It tells nothing of the call's other archs or of its place."""
    names = {file: ARCH_IN_NAME.sub("", Path(file).name) for file in files}
    names |= {file: f"output{Path(file).suffix}" for file in outputs if not graph.is_temporary(file)}
    if job.kind == CUDAFE:
        stub = str(job.stage.option("--stub_file_name"))
        names[stub] = ARCH_IN_NAME.sub("", stub)
    return names


def environment(graph: Graph) -> dict[str, str]:
    """The search paths that nvcc sets, with only the toolchain's directories."""
    env = {name: value for name, value in graph.listing.env.items() if name.endswith(("PATH", "LIBRARY_DIR"))}
    return {
        name: ":".join(filter(graph.paths.is_toolchains, filter(None, value.split(":")))) for name, value in env.items()
    }


def module_id(graph: Graph, job: Job) -> str:
    """Name a source's anonymous namespace. nvcc would hash the absolute path, and at times a process id."""
    source = str(job.stage.option("--orig_src_path_name"))
    outputs = [graph.paths.portable(str(Path(file).absolute())) for file in graph.outputs[-1:]]
    identity = [source, *(_PYTHON_TAG.sub("", file) for file in outputs)]
    if "--device-c" in job.stage.words:  # objects that are linked together must not share it
        macros = graph.of_kind(PREPROCESS)[0].stage.command.arguments
        # nvcc spells the user's macros in two words, and its own, which differ between archs, in one.
        identity += [one.value for one in macros if one.name == "-D" and len(one.words) == 2]
    name = re.sub(r"\W", "_", Path(source).name, flags=re.ASCII)
    digest = sha256(without_check(graph.paths.portable(str(identity))))
    return f"_{digest[:8]}_{len(name)}_{name}_{digest[8:16]}"


def to_assembly(host: Command, assembly: str, paths: Paths) -> list[str]:
    """A host compile that stops at assembly, and is the same for any archs."""
    words = [host.program, "-D__CUDA_ARCH__=900", _LATE_COLLECTION]  # the stubs' headers only ask whether it is set
    if host.has_debug_information:
        words.append(f"-fdebug-prefix-map=/proc/self/cwd={without_check(str(Path.cwd()))}")
    return [*words, *_shaping_words(host, paths), "-S", "-o", assembly]


def _shaping_words(host: Command, paths: Paths) -> Iterator[str]:
    """The code is preprocessed already, so drop the archs' macros and the project's -I paths from the cache key."""
    for argument in host.arguments:
        if argument.role is Role.INCLUDE_DIRECTORY:
            if paths.is_toolchains(argument.value) and not _OF_A_PYTHON.search(argument.value):
                yield from (argument.name, argument.value)
        elif argument.name not in ("-c", "-o") and not argument.words[0].startswith("-D__CUDA_ARCH"):
            yield from argument.words


def from_assembly(host: Command, assembly: str, directory: str) -> list[str]:
    """The rest of the host compile. The assembly refers to the fat binary, which lies in `directory`."""
    kept = (one for one in host.arguments if one.role not in (Role.INPUT, Role.LANGUAGE))
    options = [word for argument in kept for word in argument.words]
    return [host.program, *options, "-Xassembler", f"-I{directory}", "-x", "assembler", assembly]

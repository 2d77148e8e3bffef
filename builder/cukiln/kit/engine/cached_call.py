"""Run a call that the engine understands: from the project's cache, or else stage by stage."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path

from ..compiler.command import Command, Mode
from ..compiler.listing import COMPILE, HOST, LINK, PREPROCESS, Listing, NotUnderstood, Stage, dry_run
from ..compiler.options import Role
from ..process import Outcome
from .client import Client
from .dependencies import dependency_text
from .graph import Graph
from .manifest import Entry, key_words
from .paths import Paths, is_compiler_check
from .pipeline import Pipeline, dependency_file
from .received import project_cache

_NVCC_MODES = (Mode.OBJECT, Mode.PTX, Mode.CUBIN, Mode.FATBIN, Mode.DEVICE_LINK, Mode.LINK)
_GCC_LANGUAGES = ("c", "c++", "cpp-output", "c++-cpp-output", "assembler", "assembler-with-cpp")


def list_stages(command: Command, directory: str) -> Listing:
    """Raises NotUnderstood unless all that the stages read and write can be known."""
    if command.is_nvcc:
        if Path.cwd().name == "CompilerIdCUDA":  # CMake asks for the stages' files there, and reads none of them
            command = command.with_arguments(one for one in command.arguments if one.name not in ("-keep", "-keep-dir"))
        if command.mode not in _NVCC_MODES or command.of_role(Role.UNCACHEABLE):
            raise NotUnderstood("nvcc is asked for more than code")
        listing = dry_run(command, directory)
    elif command.mode is Mode.OBJECT and len(command.inputs) == 1 and command.sources:
        if command.sources[0].language not in _GCC_LANGUAGES:
            raise NotUnderstood("the source is not C, C++ or assembly")
        listing = Listing([Stage([command.program, *command.words])], {})
    else:
        raise NotUnderstood("it is not a compile of one source")
    for host in (stage.command for stage in listing.stages if stage.kind in (PREPROCESS, HOST, COMPILE)):
        if host.of_role(Role.UNCACHEABLE, Role.UNKNOWN) or "native" in (one.value for one in host.of_role(Role.CPU)):
            raise NotUnderstood("the host compiler is asked for more than code, or for this machine's CPU")
        if host.of_role(Role.DEPENDENCIES) and (command.is_nvcc or not _is_file_name(dependency_file(host) or "-")):
            raise NotUnderstood("the dependencies go to no file of the call's own")
    # An option that the table lacks is fine only if nvcc has passed it on, so that it was checked above.
    passed_on = {word for stage in listing.stages if stage.kind in (PREPROCESS, COMPILE, LINK) for word in stage.words}
    if not listing.stages or any(one.words[0] not in passed_on for one in command.of_role(Role.UNKNOWN)):
        raise NotUnderstood("nvcc has an option that the engine does not know")
    if not all(map(_is_file_name, filter(None, [command.output, listing.dependency_file]))):
        raise NotUnderstood("an output is no plain file")
    return listing


def _is_file_name(path: str) -> bool:
    return (
        path != "-" and not path.startswith(("/dev/", "/proc/")) and (Path(path).is_file() or not Path(path).exists())
    )


class CachedCall:
    def __init__(self, command: Command, listing: Listing, directory: str, client: Client) -> None:
        self.command, self.paths = command, Paths.of_call()
        self.graph = Graph(listing, directory, self.paths)
        self.cache = project_cache(self.paths) if self.graph.runs_gcc else None
        self.client = client
        self.dependency_file = listing.dependency_file if command.is_nvcc else dependency_file(command)

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(self.graph, self.client, self.cache)

    def _key(self) -> str | None:
        """Links and CMake's checks skip the whole-call cache: a link's inputs are not all known, and a check's file
        names are random."""
        if not self.cache or self.graph.of_kind(LINK) or is_compiler_check(str(Path.cwd())):
            return None
        return self.cache.key(str(Path.cwd()), *self.key_parts())

    def replay(self) -> Outcome | None:
        """Write the call's outputs if the cache has them, and compile nothing."""
        entry = self.cache.get(key) if self.cache and (key := self._key()) else None
        return entry and self._replay(entry)

    def run(self) -> Outcome:
        if not self.cache or not (key := self._key()):
            return self._compile()
        with self.cache.lock(key):
            if entry := self.cache.get(key):
                return self._replay(entry)
            outcome = self._compile()
            if not outcome.code and all(Path(file).is_file() for file in self.graph.outputs):
                files = {str(number): Path(file).read_bytes() for number, file in enumerate(self.graph.outputs)}
                dependencies = os.fsdecode(Path(self.dependency_file).read_bytes()) if self.dependency_file else ""
                texts = [self.paths.portable(text) for text in (outcome.output, dependencies)]
                self.cache.put(key, self.pipeline.inputs, texts, files)
            return outcome

    def key_parts(self) -> list[object]:
        """Every stage's command, and what nvcc does by itself: its messages and the dependency file."""
        portable, stages = self.paths.portable, []
        for job in self.graph.jobs:
            program, *words = job.stage.words
            is_gcc = job.kind in (PREPROCESS, HOST, COMPILE)
            words = key_words(job.stage.command, self.paths) if is_gcc else list(map(portable, words))
            stages.append([portable(program), job.is_action, words])
        own = [[one.name, portable(one.value)] for one in self.command.of_role(Role.DEPENDENCIES, Role.OUTPUT)]
        return [stages, own, self.graph.listing.messages]

    def _compile(self) -> Outcome:
        outcome = self.pipeline.run()
        if not outcome.code and (file := self.graph.listing.dependency_file):
            included = [one.includes for one in self.pipeline.preprocessors.values()]
            Path(file).write_bytes(os.fsencode(dependency_text(self.command, included)))
        return outcome

    def _replay(self, entry: Entry) -> Outcome:
        messages, dependencies = map(self.paths.real, entry.facts)
        for file, data in zip(map(Path, self.graph.outputs), entry.files.values()):
            file.unlink(missing_ok=True)  # as the assembler does, which leaves a hard link's other names alone
            file.write_bytes(data)
        if self.dependency_file:
            Path(self.dependency_file).write_bytes(os.fsencode(dependencies))
        for label in dict.fromkeys(map(self.graph.label, self.graph.jobs)):
            self.client.tell("part", label, 0, 0, 0, True)
        return Outcome(0, messages)

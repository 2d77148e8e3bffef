"""Turn a call's stages into jobs, each with the jobs that it waits for. Nothing is run here."""

from __future__ import annotations

import os
import re
import shutil
import threading
from pathlib import Path

from ..compiler.command import is_gcc
from ..compiler.listing import (
    CICC,
    COMPILE,
    CUDAFE,
    FATBINARY,
    HOST,
    LINK,
    PREPROCESS,
    PTXAS,
    Listing,
    NotUnderstood,
    Stage,
)
from ..compiler.options import Role
from ..description import SOURCE_ROOT, flags
from ..process import Outcome
from .inputs import Inputs
from .paths import Paths

ARCH_IN_NAME = re.compile(r"\.(compute|sm|lto)_\d+[af]?(?=\.)")
SOURCE_NAME_OPTIONS = ("--orig_src_file_name", "--orig_src_path_name")
# What the launch stubs include, directly or not. A project may have a header of its own under one of these names.
_STUBS_HEADERS = """crt builtin_types.h device_types.h driver_types.h vector_types.h surface_types.h texture_types.h
math_constants.h fatbinary_section.h features.h stdc-predef.h stddef.h limits.h sys/cdefs.h""".split()  # noqa: SIM905


class Job:
    """One stage, and what has become of it."""

    def __init__(self, stage: Stage, number: int) -> None:
        self.stage, self.kind, self.name = stage, stage.kind, f"{number}-{stage.kind}"
        self.needs: list[Job] = []
        self.source = ""  # the file that it comes from
        self.is_action = self.kind in (CICC, PTXAS, CUDAFE, HOST)  # else it runs in place

        self.outcome: Outcome | None = None  # stays None if a job that it needs fails
        self.spent: list[Outcome] = []  # the programs that ran for it
        self.compiled = False  # it was in no cache
        self.inputs = Inputs({})
        self.ended = threading.Event()


class Graph:
    def __init__(self, listing: Listing, directory: str, paths: Paths) -> None:
        """The stages' own files are in `directory`. Raises NotUnderstood if the call has to run as it is."""
        self.listing, self.directory, self.paths = listing, directory, paths
        self.jobs = [Job(self._completed(stage), number) for number, stage in enumerate(listing.stages)]
        self._connect()

    def of_kind(self, *kinds: str) -> list[Job]:
        return [job for job in self.jobs if job.kind in kinds]

    def is_temporary(self, file: str) -> bool:
        return file.startswith(f"{self.directory}/")

    @property
    def outputs(self) -> list[str]:
        return [file for job in self.jobs for file in job.stage.outputs if not self.is_temporary(file)]

    @property
    def runs_gcc(self) -> bool:
        """Whether the host compiler is GCC itself. A wrapper, such as mpicxx, has settings that no cache key holds."""
        return all(is_gcc(job.stage.words[0]) for job in self.of_kind(PREPROCESS, HOST, COMPILE))

    def user_of(self, preprocessor: Job) -> Job:
        """The cicc or cudafe++ that reads a preprocessor's output."""
        return next(job for job in self.of_kind(CICC, CUDAFE) if job.needs[0] is preprocessor)

    def host_includes(self, cudafe: Job) -> list[str]:
        """The launch stubs and the fat binary, which the host code includes."""
        stub = str(cudafe.stage.option("--stub_file_name"))
        fatbin = ARCH_IN_NAME.sub("", stub).replace(".cudafe1.stub.c", ".fatbin.c")
        return [f"{self.directory}/{name}" for name in (stub, fatbin)]

    def label(self, job: Job) -> str:
        """What a job's time is booked under. A generated source goes by its name alone."""
        if job.kind == LINK or any(need.kind == LINK for need in job.needs):
            return f"LINK {Path(self.outputs[-1] if self.outputs else 'a.out').name}"
        source, arch = os.path.relpath(job.source or ".", self.paths.root), job.stage.arch
        what = f"CUDA {arch}" if arch else {FATBINARY: "FATBIN", COMPILE: "CXX"}.get(job.kind, "HOST")
        return f"{what} {Path(source).name if source.startswith('.') else source}"

    def _completed(self, stage: Stage) -> Stage:
        """The stage with its program's whole path, and with the source's path kept out of what it makes."""
        program, *words = stage.words
        found = shutil.which(program, path=self.listing.env.get("PATH"))
        if not found:
            raise NotUnderstood(f"there is no {program}")
        if stage.kind in (PREPROCESS, HOST, COMPILE) or (stage.kind == LINK and stage.command.has("-c")):
            # Before release 13, GCC passes only -fdebug-prefix-map on to the assembler.
            maps = [f"-f{kind}-prefix-map={self.paths.root}={SOURCE_ROOT}" for kind in ("file", "debug")]
            words = [*maps, *words, *([] if stage.arch else flags("KIT_HOST_FLAGS"))]
        elif stage.kind == FATBINARY:  # with line information, it records the sources' names
            words = [self.paths.portable(word) if word.startswith("--ident=") else word for word in words]
        return Stage([found, *words])

    def _connect(self) -> None:
        makers: dict[str, Job] = {}
        for number, job in enumerate(self.jobs):
            stage, earlier = job.stage, self.jobs[:number]
            if job.kind == LINK or (job.kind == FATBINARY and any(one.kind == LINK for one in earlier)):
                job.needs = earlier
            else:
                named = (word.rpartition("=")[2] for word in stage.words)
                job.needs = list(dict.fromkeys(makers[file] for file in named if file in makers))
            if job.kind in (PREPROCESS, COMPILE):
                job.source = next(reversed(stage.command.inputs), "")
            elif job.needs:
                job.source = job.needs[0].source
            elif job.kind != LINK:
                raise NotUnderstood(f"{job.kind} starts from a file of the project's")
            if job.kind == HOST:
                job.needs += [makers[file] for file in self.host_includes(job.needs[0]) if file in makers]
                job.is_action = self._is_self_contained(stage)
            elif job.kind in (CICC, PTXAS, CUDAFE, FATBINARY) and (file := self._projects_file(stage)):
                raise NotUnderstood(f"{job.kind} reads {file}")
            for file in stage.outputs:
                if makers.setdefault(file, job) is not job:
                    raise NotUnderstood(f"two sources would both make {file}")
        read = [job.needs[0] for job in self.of_kind(CICC, CUDAFE)]
        if sorted(map(id, read)) != sorted(map(id, self.of_kind(PREPROCESS))):
            raise NotUnderstood("the preprocessor's output is wanted for itself")

    def _projects_file(self, stage: Stage) -> str | None:
        """A file of the project's that a stage's command names, and that neither a trace nor an action would see."""
        mere_names = {*map(stage.option, (*SOURCE_NAME_OPTIONS, "--include_file_name", "--ident")), *stage.outputs}
        named = {part.lstrip("@") for word in stage.words for part in word.rpartition("=")[2].split(",")}
        if stage.kind == CUDAFE:
            mere_names.add(stage.option("--stub_file_name"))
        files = (file for file in sorted(named - mere_names) if os.path.isfile(file))  # noqa: PTH113 (may be very long)
        return next((file for file in files if not self.paths.is_toolchains(file)), None)

    def _is_self_contained(self, host: Stage) -> bool:
        """Whether a host compile can be an action: it reads nothing of the project's, and can stop at assembly."""
        command = host.command
        directories = [one.value for one in command.of_role(Role.INCLUDE_DIRECTORY)]
        directories += ":".join(os.environ.get(name, "") for name in ("CPATH", "CPLUS_INCLUDE_PATH")).split(":")
        own = [directory for directory in directories if directory and not self.paths.is_toolchains(directory)]
        lto = [word for word in host.words if word.startswith(("-flto", "-fno-lto"))]
        return not (
            command.of_role(Role.FORCED_INCLUDE)
            or not is_gcc(command.program)
            or self._projects_file(host)
            or any(os.path.lexists(f"{directory}/{name}") for directory in own for name in _STUBS_HEADERS)
            # Link-time optimisation would assemble the host code when the fat binary is long gone.
            or lto[-1:] not in ([], ["-fno-lto"])
        )

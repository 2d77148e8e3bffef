"""Watch one cell's compiler calls, and warn early of problems that the audit would find only after the whole build."""

from __future__ import annotations

import os
import re
import sys
import threading
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from ..arch import Arch
from ..compiler.rewrite import NATIVE_CPU, NATIVE_GPU
from ..compiler.settings import Settings
from ..cpu import this_cpu
from ..description import WORK, Description
from ..engine.client import Client
from ..engine.paths import is_probe
from ..engine.service import Engine, engine
from .base import recipe_for
from .project import text_of

_NATIVE = {
    NATIVE_CPU: "is compiled without its -march=native or -mtune=native, so that the package runs on other CPUs; "
    f"if the code needs newer instructions, patch in a level such as -march={this_cpu().newer_level}, "
    "or set options.keep_native",
    NATIVE_GPU: "is compiled for the cell's archs in place of its -arch=native, which means the build machine's GPU",
}
_IN_FLAGS = re.compile(r"(?:arch=compute_|[ =\[,\"]sm_)(\d{2,3}[af]?)\b")


def _lacking(wanted: Iterable[Arch], built: set[Arch]) -> list[Arch]:
    """The wanted archs that are not built. As in the audit, `90a` satisfies `90`, but not the other way round."""
    return [
        arch
        for arch in wanted
        if not any(one.capability == arch.capability and arch.suffix in ("", one.suffix) for one in built)
    ]


def _names(archs: Iterable[Arch]) -> str:
    return ", ".join(arch.name for arch in sorted(archs))


class Watch:
    """Decides which warnings to give, each at most once. Safe to share between threads."""

    def __init__(self, description: Description, root: Path) -> None:
        self.description, self.root = description, root
        self._seen: set[Arch] = set()
        self._read: dict[Path, tuple[int, bool]] = {}
        self._warned: set[str] = set()
        self._lock = threading.Lock()

    def warning(self, event: str, cwd: str, source: str, output: str | None, *archs: list[str]) -> str | None:
        """The warning, if any, for a call that lost a `native` flag, or is about to compile for some archs."""
        if any(is_probe(str(Path(cwd, file)), str(self.root)) for file in (source, output or "x", "x")):
            return None
        with self._lock:
            if event in self._warned or not (text := self._on_archs(cwd, *archs) if archs else _NATIVE[event]):
                return None
            self._warned.add(event)
        return f"{os.path.relpath(Path(cwd, source), self.root)} {text}"

    def _on_archs(self, cwd: str, virtual: list[str], real: list[str]) -> str | None:
        """Warn if a call seems to ignore the cell's archs.

        One file may cover only some of them, if others cover the rest.
        """
        wanted, made = self.description.archs, set(map(Arch.of, real or virtual))
        own = made | set(map(Arch.of, virtual))
        self._seen |= own
        is_foreign = any(not one.suffix and all(one.capability != arch.capability for arch in wanted) for one in made)
        if _lacking(wanted, own):
            is_known = self._read_plan(Path(cwd))
            is_ignored = bool(_lacking(wanted, self._seen)) and (is_foreign or is_known)
        else:
            is_ignored = is_foreign
        if not is_ignored:
            return None
        return (
            f"is compiled for {_names(made)}, but the cell asks for {_names(wanted)}: "
            f"the project seems to ignore the cell's archs; {self._fix(Path(cwd))}, or patch it"
        )

    def _read_plan(self, directory: Path) -> bool:
        """Add the archs of the calls that Ninja has yet to make.

        Return whether those are all the calls of the build.
        """
        file = directory / "build.ninja"
        written = file.stat().st_mtime_ns if file.is_file() else 0
        if self._read.get(directory, (None,))[0] != written:  # setup.py writes it anew for each extension
            rules = text_of(file)
            self._seen |= {Arch.of(target) for target in set(_IN_FLAGS.findall(rules)) if target[0] != "0"}
            is_top = directory == self.root / WORK / "build" and (directory / "CMakeCache.txt").is_file()
            has_others = re.search(r"-stamp/|_generated_", rules)  # ExternalProject's builds, or FindCUDA's scripts
            self._read[directory] = written, bool(rules) and is_top and not has_others
        return self._read[directory][1]

    def _fix(self, directory: Path) -> str:
        if self.description.options.get("own_spec"):
            return "set options.replace_archs: true, or have the spec use %{cuda_archs}"
        return recipe_for(self.description).archs_hint(self.description, directory)


def watched_engine(description: Description, root: Path | None = None) -> AbstractContextManager[Engine]:
    """The engine for a cell's build, which warns of calls that ignore the cell."""
    watch = Watch(description, root or Path.cwd())

    def listen(client: Client, event: str, values: list[Any]) -> None:
        if text := watch.warning(event, *values):
            # Written from here, since a build system may hold back or drop what a compiler prints.
            print(f"warning: {text}", file=sys.stderr, flush=True)
            client.tell("warning", text)

    return engine(Settings.of(description), listen, root)

"""The preprocess stage. Its output is kept only as a digest, which is all that a cached cicc or cudafe++ needs."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from ..compiler.listing import HOST
from ..description import SOURCE_ROOT
from ..process import Outcome
from . import anonymous, preprocessed, shared_headers
from .dependencies import included_files
from .graph import ARCH_IN_NAME, Graph, Job
from .header_sizes import largest_headers
from .manifest import ProjectCache, key_words, may_hide_root
from .store import sha256

_LINE_OPTIONS = ("-generate-line-info", "--generate-line-info", "-debug", "--debug")  # of cicc and cudafe++, beside -g


class Preprocessor:
    def __init__(self, graph: Graph, job: Job, cache: ProjectCache | None, start: Callable[[], Outcome]) -> None:
        """`start` runs the job's command."""
        self.graph, self.job, self.cache, self.start = graph, job, cache, start
        self.user = graph.user_of(job)
        self.has_lines = any(word.startswith(_LINE_OPTIONS) or word == "-g" for word in self.user.stage.words)
        self.is_anonymous = anonymous.can_hide(self.user)
        # These are known after `run`, also from the cache:
        self.digest = ""  # of the text that cicc or cudafe++ is given
        self.is_compact = False  # whether that text has lost its blank lines and line numbers
        self.rest = ""  # the plain C++ after shared headers, which cudafe++ is not given
        self.includes: dict[str, bool] = {}
        # These only once the command has really run:
        self.headers: dict[str, int] = {}  # the largest, and only for the host
        self._given: bytes | None = None
        self._text = b""

    @property
    def source_name(self) -> str:
        """The source as the text's line markers have it."""
        return self.graph.paths.portable(str(Path.cwd() / self.job.source) if self.has_lines else self.job.source)

    def run(self) -> Outcome:
        if not self.cache:
            return self.preprocess()
        paths, command = self.graph.paths, self.job.stage.command
        words = [ARCH_IN_NAME.sub("", w) if self.graph.is_temporary(w) else w for w in key_words(command, paths)]
        # A relative path is checked from wherever the call runs, so the directory counts only if the text names it.
        names_cwd = self.has_lines or command.has_debug_information or "-fworking-directory" in command.words
        wants = [self.has_lines, self.is_anonymous, self._may_share_headers(), bool(self.graph.listing.dependency_file)]
        key = self.cache.key(str(Path.cwd()) * names_cwd, command.program, words, wants)
        if entry := self.cache.get(key):
            self.digest, self.is_compact, self.rest, includes, messages = entry.facts
            self.includes = {paths.real(name): is_system for name, is_system in includes}
            self.job.inputs = entry.inputs
            return Outcome(0, paths.real(messages))
        outcome = self.preprocess()
        if not outcome.code:
            includes = [[paths.portable(name), is_system] for name, is_system in self.includes.items()]
            facts = [self.digest, self.is_compact, self.rest, includes, paths.portable(outcome.output)]
            self.cache.put(key, self.job.inputs, facts, {})
        return outcome

    def preprocess(self, whole: bool = False) -> Outcome:
        """Run the command. With `whole`, a source's shared headers are not split from its rest."""
        outcome, job, paths = self.start(), self.job, self.graph.paths
        if outcome.code:
            return outcome
        file, root = Path(job.stage.outputs[0]), os.fsencode(paths.root)
        text = file.read_bytes()
        file.unlink()
        if self.graph.listing.dependency_file:
            self.includes = included_files(text)
        # cicc would join a relative path to its own directory.
        cwd = os.fsencode(paths.portable(str(Path.cwd()))) if self.has_lines else None
        text = preprocessed.relocated(text, root, SOURCE_ROOT.encode(), cwd)
        self.headers = {} if job.stage.arch else largest_headers(text)
        named = text
        self._text = text = anonymous.text(text, self.user) if self.is_anonymous else text
        if root in text or may_hide_root(job.stage.command, paths):
            job.inputs = job.inputs.tied_to(paths)
        self.is_compact = bool(job.stage.arch) and not self.has_lines and preprocessed.can_compact(text)
        given, rest = preprocessed.compact(text) if self.is_compact else text, b""
        if not whole and self._may_share_headers():
            given, rest = shared_headers.split(text, named, job.source)
        self._given, self.digest, self.rest = given, sha256(given), os.fsdecode(rest)
        return outcome

    def _may_share_headers(self) -> bool:
        is_for_host = not self.job.stage.arch and all(job.is_action for job in self.graph.of_kind(HOST))
        return is_for_host and self.is_anonymous and not self.has_lines and "--device-c" not in self.user.stage.words

    def given(self) -> bytes:
        """The text for cicc or cudafe++. If only its digest was cached, the command runs now."""
        if self._given is None and (outcome := self.preprocess()).code:
            raise OSError(outcome.output)
        return self._given or b""

    def finish(self, messages: str) -> str:
        """Give its user's messages their real line numbers, and free the text."""
        if self.is_compact and messages:
            self.given()
            messages = preprocessed.with_real_lines(messages, self._text)
        self._given, self._text = None, b""
        return messages

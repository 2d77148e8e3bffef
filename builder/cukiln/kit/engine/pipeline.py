"""Run the stages of one call, each as soon as its inputs are there."""

from __future__ import annotations

import os
import re
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from ..description import SOURCE_ROOT, flags
from ..process import Outcome, measured
from . import preload, preprocessed, shared_headers
from .client import Action, Client, Demand
from .listing import COMPILE, HOST, OTHER, PREPROCESS, Listing, NotUnderstood, Stage, after
from .memo import ARCH_LIST, Memo, Paths, Reading, Tracer
from .store import sha256

_ACTIONS = ("cicc", "ptxas", "cudafe++", HOST)
# MiB, until a larger one has been seen. A planner's estimate is for cicc, and the others take a share of it.
_MEMORY = {"cicc": 1000, "ptxas": 500, "cudafe++": 500, HOST: 500, COMPILE: 500, OTHER: 500}
_SHARE = {"cicc": 1.0, "ptxas": 0.25, "cudafe++": 0.5, HOST: 0.4}
_ARCH_IN_NAME = re.compile(r"\.(compute|sm|lto)_\d+[af]?(?=\.)")
# CMake's checks run in such directories. Their names are random, and they are no part of the package.
CHECK = re.compile(r"/CMakeScratch/TryCompile-\w+|/cmTC_\w+|/CompilerIdCUDA")
# A build for another Python puts the same object into a directory with another tag.
_PYTHON_TAG = re.compile(r"(?:(?<![^\W_])(?:cpython-|cp)3|(?<=linux-x86_64-)3\.)\d+t?(?=.*/)")
_SEARCH_OPTIONS = ("-I", "-isystem", "-iquote", "-idirafter")
_OF_A_PYTHON = re.compile(r"/python3\.\d+t?(/|$)")
_LATE_COLLECTION = "--param=ggc-min-heapsize=1000000"  # KiB; GCC spends a tenth of its time on garbage
_NAMES_SOURCE = ("--orig_src_file_name", "--orig_src_path_name")


def _has_debug(words: list[str]) -> bool:
    """Whether the host compiler may record the directory that it runs in."""
    return [word for word in words if word.startswith("-g")][-1:] not in ([], ["-g0"])


class Part:
    """One stage, and what has become of it."""

    def __init__(self, stage: Stage, number: int) -> None:
        self.stage, self.name = stage, f"{number}-{stage.kind}"
        self.needs: list[Part] = []
        self.source = ""  # the file that it comes from
        self.outcome: Outcome | None = None  # stays None if a need fails
        self.spent: list[Outcome] = []  # the programs that ran for it
        self.compiled = False  # it was in no cache
        self.reading = Reading({})
        self.ended = threading.Event()
        # Of a preprocessor: what its user is given, and the text that it was made from. Often the digest will do.
        self.digest, self.is_compact = "", False
        self.given: bytes | None = None
        self.text = b""
        self.rest = ""  # the plain C++ that its user is not given


class Pipeline:
    def __init__(self, listing: Listing, directory: str, paths: Paths, client: Client, memo: Memo | None) -> None:
        """The stages' own files are in `directory`. Raises NotUnderstood before anything has run."""
        self.listing, self.directory, self.paths, self.client, self.memo = listing, directory, paths, client, memo
        self.env = {**os.environ, **listing.env, "KIT_NESTED": "1"}
        self.since = time.monotonic()
        self.seconds, self.memory = map(float, os.environ.get("KIT_ESTIMATE", "0 0").split())
        self.parts = [Part(self._completed(stage), number) for number, stage in enumerate(listing.stages)]
        self.tracer = Tracer(directory, paths)
        self.preloading: dict[str, str] = {}
        self._unreported = list(self.parts)
        self._lock = threading.Lock()
        self._connect()

    @property
    def outputs(self) -> list[str]:
        return [file for part in self.parts for file in part.stage.writes if not self._is_own(file)]

    def _is_own(self, file: str) -> bool:
        return file.startswith(f"{self.directory}/")

    def _completed(self, stage: Stage) -> Stage:
        """The stage with its program's whole path, and with the flags that cukiln adds for the host compiler."""
        program, *words = stage.words
        found = shutil.which(program, path=self.env["PATH"])
        if not found:
            raise NotUnderstood(f"there is no {program}")
        if stage.kind in (PREPROCESS, HOST, COMPILE) or "-c" in words:
            for_host = [] if stage.arch else flags("KIT_HOST_FLAGS")
            words = [f"-ffile-prefix-map={self.paths.root}={SOURCE_ROOT}", *words, *for_host]
        # Link-time optimisation would assemble the host code when the fat binary is long gone.
        is_lto = [word for word in words if word.startswith(("-flto", "-fno-lto"))][-1:] not in ([], ["-fno-lto"])
        return Stage(OTHER if stage.kind == HOST and is_lto else stage.kind, [found, *words])

    def _connect(self) -> None:
        makers: dict[str, Part] = {}
        for number, part in enumerate(self.parts):
            kind, words = part.stage
            writes = part.stage.writes
            named = [word.rpartition("=")[2] for word in words if word not in writes]
            if kind == OTHER or (kind == "fatbinary" and any(one.stage.kind == OTHER for one in self.parts[:number])):
                part.needs = self.parts[:number]
            else:
                part.needs = list(dict.fromkeys(makers[file] for file in named if file in makers))
            if kind in (*_ACTIONS, "fatbinary") and not part.needs and kind != "ptxas":
                raise NotUnderstood(f"{kind} starts from a file of the project's")
            if kind == HOST:
                part.needs += [makers[file] for file in self._host_includes(part.needs[0]) if file in makers]
            if kind in _ACTIONS:
                self._refuse_hidden_inputs(part)
            is_first = kind in (PREPROCESS, COMPILE) or not part.needs
            sources = [word for word in words[1:] if re.fullmatch(r"[^-].*\.(cu?|cc|c[px+]{2}|C|ptx)", word)]
            part.source = sources[-1] if is_first and sources else part.needs[0].source if part.needs else ""
            for file in writes:
                if makers.setdefault(file, part) is not part:
                    raise NotUnderstood(f"two sources would both make {file}")
        read = [part.needs[0] for part in self.parts if part.stage.kind in ("cicc", "cudafe++")]
        if sorted(map(id, read)) != sorted(id(part) for part in self.parts if part.stage.kind == PREPROCESS):
            raise NotUnderstood("the preprocessor's output is wanted for itself")

    def _host_includes(self, cudafe: Part) -> list[str]:
        """The launch stubs and the fat binary, which the host code includes."""
        stub = str(after(cudafe.stage.words, "--stub_file_name"))
        fatbin = _ARCH_IN_NAME.sub("", stub).replace(".cudafe1.stub.c", ".fatbin.c")
        return [f"{self.directory}/{name}" for name in (stub, fatbin)]

    def _refuse_hidden_inputs(self, part: Part) -> None:
        """An action sees none of the project's files."""
        words = part.stage.words
        given = {after(words, option) for option in _NAMES_SOURCE} | {*part.stage.writes}
        if part.stage.kind == "ptxas" and not part.needs:
            raise NotUnderstood("ptxas starts from a file of the project's")
        for file in {word.rpartition("=")[2].lstrip("@") for word in words} - given:
            if os.path.isfile(file) and not self.paths.is_toolchains(file):  # noqa: PTH113 (a word may be very long)
                raise NotUnderstood(f"{part.stage.kind} reads {file}")

    def run(self) -> Outcome:
        """The outcome has the messages of all stages up to the first that failed, as nvcc's would."""
        compilers = [part.stage.words[0] for part in self.parts if part.stage.kind in (PREPROCESS, COMPILE)]
        if compilers:
            library = preload.built(compilers[0], Path(self.directory))
            self.preloading = preload.environment(library, os.environ.get("LD_PRELOAD", ""))
        threads = [threading.Thread(target=self._run_part, args=[part], daemon=True) for part in self.parts]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        messages, code = [self.listing.messages], 0
        for part in self.parts:
            if part.outcome and not code:
                lines, code = part.outcome.output.splitlines(), part.outcome.code
                if 128 < code < 160:
                    lines.append(f"nvcc error   : '{Path(part.stage.words[0]).name}' died due to signal {code - 128}")
                # With -v the host compiler gives an account of itself, which CMake reads.
                is_tagged = part.stage.arch and not (part.stage.kind == PREPROCESS and "-v" in part.stage.words)
                messages += [f"[{part.stage.arch}] {line}\n" if is_tagged else f"{line}\n" for line in lines]
        is_whole = all(part.outcome for part in self.parts)
        return Outcome(code or int(not is_whole), "".join(messages))

    @property
    def reading(self) -> Reading:
        whole = Reading({})
        for part in self.parts:
            whole = whole.plus(part.reading)
        return whole

    def label(self, part: Part) -> str:
        """What a part's time is booked under. A generated source goes by its name alone."""
        kind, arch = part.stage.kind, part.stage.arch
        if kind == OTHER or any(need.stage.kind == OTHER for need in part.needs):
            return f"LINK {Path(self.outputs[-1] if self.outputs else 'a.out').name}"
        source = os.path.relpath(part.source or ".", self.paths.root)
        what = f"CUDA {arch}" if arch else {"fatbinary": "FATBIN", COMPILE: "CXX"}.get(kind, "HOST")
        return f"{what} {Path(source).name if source.startswith('.') else source}"

    def _run_part(self, part: Part) -> None:
        runners = {PREPROCESS: self._preprocess, HOST: self._compile_host}
        default = self._translate if part.stage.kind in _ACTIONS else self._run_in_place
        try:
            for need in part.needs:
                need.ended.wait()
            if all(need.outcome and not need.outcome.code for need in part.needs):
                try:
                    part.outcome = runners.get(part.stage.kind, default)(part)
                except OSError as error:
                    part.outcome = Outcome(1, f"error: {error}")
        finally:
            part.ended.set()
        self._report(part)

    def _report(self, ended: Part) -> None:
        """Once the last part under a label has ended, tell what they took together."""
        label = self.label(ended)
        with self._lock:
            self._unreported.remove(ended)
            if label in map(self.label, self._unreported):
                return
        parts = [part for part in self.parts if self.label(part) == label and part.outcome]
        spent = [outcome for part in parts for outcome in part.spent]
        if parts:
            seconds, cpu = sum(one.seconds for one in spent), sum(one.cpu_seconds for one in spent)
            cached = not any(part.compiled or (part.outcome and part.outcome.code) for part in parts)
            self.tell(label, seconds, cpu, max((one.memory for one in spent), default=0), cached)

    def tell(self, label: str, seconds: float, cpu_seconds: float, memory: int, cached: bool) -> None:
        if not CHECK.search(str(Path.cwd())):
            self.client.tell("part", label, seconds, cpu_seconds, memory, cached)

    def _demand(self, kind: str) -> Demand:
        if self.memory and kind in _SHARE:
            return Demand(f"planned {kind}", 200 + int(self.memory * _SHARE[kind]), self.seconds, self.since)
        return Demand(kind, _MEMORY.get(kind, 200), self.seconds, self.since)

    def _start(self, part: Part, words: list[str]) -> Outcome:
        """Run a command in place, and note what it looks at."""
        kind = part.stage.kind
        is_compiler = kind in (PREPROCESS, COMPILE, HOST)
        is_traced = is_compiler and bool(self.memo or self.listing.dependency_file)
        env = {**self.env, **(self.preloading if is_compiler else {})}
        env |= self.tracer.environment(part.name) if is_traced else {}
        outcome = self.client.within_budget(partial(measured, words, "stderr", env=env), self._demand(kind))
        if is_traced:
            written = [*part.stage.writes, after(words, "-MF") or ""]
            part.reading = self.tracer.reading(part.name, words[0], written, for_cuda=kind == PREPROCESS)
        part.spent.append(outcome)
        return outcome

    def _run_in_place(self, part: Part) -> Outcome:
        part.compiled = part.stage.kind != "fatbinary" or any(need.compiled for need in part.needs)
        return self._start(part, part.stage.words)

    def _preprocess(self, part: Part) -> Outcome:
        """Where no file mentions the list of archs, the output is the same for any list."""
        if not self.memo:
            return self._really_preprocess(part)
        words = self.portable_words([_ARCH_IN_NAME.sub("", w) if self._is_own(w) else w for w in part.stage.words])
        rest = [word for word in words if not word.startswith(f"-D{ARCH_LIST}=")]
        has_lines, cwd = self._has_line_info(part), str(Path.cwd())
        cwd = cwd if has_lines or _has_debug(words) or "-fworking-directory" in words else CHECK.sub("", cwd)
        exact, for_any_list = (self.memo.key(cwd, some, has_lines) for some in (words, rest))
        if known := self.memo.recall(for_any_list) or self.memo.recall(exact):
            (part.digest, part.is_compact, part.rest, messages), _, part.reading = known
            return Outcome(0, self.paths.real(messages))
        outcome = self._really_preprocess(part)
        if not outcome.code:
            reads_list = ARCH_LIST in part.reading.macros or any(ARCH_LIST in word for word in rest)
            facts = [part.digest, part.is_compact, part.rest, self.paths.portable(outcome.output)]
            self.memo.note(exact if reads_list else for_any_list, part.reading, facts, {})
        return outcome

    def portable_words(self, words: list[str]) -> list[str]:
        """A command as it is known in the memo. A path in a macro can reach the code, so it stays."""
        is_macro = [word.startswith(("-D", "-Wp,")) or last == "-D" for last, word in zip(["", *words], words)]
        return [word if keep else self.paths.portable(word) for word, keep in zip(words, is_macro)]

    def _user(self, part: Part) -> Part:
        return next(one for one in self.parts if one.needs[:1] == [part] and one.stage.kind in _ACTIONS)

    def _has_line_info(self, part: Part) -> bool:
        return any(re.fullmatch(r"-g|--?debug.*|--?generate-line-info", word) for word in self._user(part).stage.words)

    def _really_preprocess(self, part: Part, whole: bool = False) -> Outcome:
        outcome = self._start(part, part.stage.words)
        if not outcome.code:
            file, has_lines = Path(part.stage.writes[0]), self._has_line_info(part)
            # cicc would join a relative path to its own directory.
            cwd = os.fsencode(self.paths.portable(str(Path.cwd()))) if has_lines else None
            part.text = preprocessed.relocated(
                file.read_bytes(), os.fsencode(self.paths.root), SOURCE_ROOT.encode(), cwd
            )
            file.unlink()
            part.is_compact = bool(part.stage.arch) and not has_lines and preprocessed.can_compact(part.text)
            part.given = preprocessed.compact(part.text) if part.is_compact else part.text
            rest = b""
            if not (whole or part.stage.arch or has_lines or "--device-c" in self._user(part).stage.words):
                part.given, rest = shared_headers.split(part.text, part.source)
            part.digest, part.rest = sha256(part.given), os.fsdecode(rest)
        return outcome

    def _given(self, part: Part) -> bytes:
        if part.given is None and (outcome := self._really_preprocess(part)).code:
            raise OSError(outcome.output)
        return part.given or b""

    def _translate(self, part: Part) -> Outcome:
        """Run cicc, ptxas or cudafe++."""
        words, (need, *_) = list(part.stage.words), part.needs
        if part.stage.kind == "ptxas":
            file = next(file for file in need.stage.writes if file in words)
            return self._act(part, words, {file: Path(file).read_bytes()}, part.stage.writes)
        words = [word for word in words if word != "--gen_module_id_file"]
        module_id = shared_headers.MODULE_ID if need.rest else self._module_id(part)
        inputs = {str(after(words, "--module_id_file_name")): module_id.encode()}
        outcome = self._act(part, words, inputs, part.stage.writes, (need, partial(self._given, need)))
        if need.rest and not outcome.code:
            code, stub = Path(part.stage.writes[0]), str(after(words, "--stub_file_name"))
            names = self._module_id(part), _ARCH_IN_NAME.sub("", stub)
            code.write_bytes(shared_headers.joined(code.read_bytes(), os.fsencode(need.rest), *names))
        if need.is_compact and outcome.output:
            self._given(need)
            outcome = outcome._replace(output=preprocessed.with_real_lines(outcome.output, need.text))
        need.given, need.text = None, b""
        return outcome

    def _translate_whole(self, cudafe: Part) -> bool:
        """Run cudafe++ again, if it has seen only the headers. Say whether that gave new code."""
        need = cudafe.needs[0]
        return bool(need.rest) and not (self._really_preprocess(need, whole=True).code or self._translate(cudafe).code)

    def _module_id(self, part: Part) -> str:
        """Name a source's anonymous namespace. nvcc would hash the absolute path, and at times a process id."""
        source = str(after(part.stage.words, "--orig_src_path_name"))
        outputs = [self.paths.portable(str(Path(file).absolute())) for file in self.outputs[-1:]]
        identity = [source, *(_PYTHON_TAG.sub("", file) for file in outputs)]
        if "--device-c" in part.stage.words:  # objects that are linked together must not share it
            host = next(one.stage.words for one in self.parts if one.stage.kind == PREPROCESS)
            identity += [word for last, word in zip(host, host[1:]) if last == "-D"]
        name, digest = (
            re.sub(r"\W", "_", Path(source).name, flags=re.ASCII),
            sha256(CHECK.sub("", self.paths.portable(str(identity)))),
        )
        return f"_{digest[:8]}_{len(name)}_{name}_{digest[8:16]}"

    def _compile_host(self, part: Part) -> Outcome:
        """Compile to assembly without the device code, which the assembler then takes in."""
        code, (stub, fatbin) = part.needs[0].stage.writes[0], self._host_includes(part.needs[0])
        (target,), assembly, data = part.stage.writes, f"{code}.s", f"{sha256(Path(fatbin).name)[:8]}.fatbin"
        Path(fatbin).with_suffix("").replace(Path(self.directory, data))
        inputs = {
            code: Path(code).read_bytes(),
            stub: preprocessed.without_markers(Path(stub).read_bytes()),
            fatbin: preprocessed.referring_to(data, Path(fatbin).read_bytes()),
        }
        # The code is preprocessed already, and the stubs' headers only ask whether there is an arch.
        program, *options = [word for word in part.stage.words if not word.startswith("-D__CUDA_ARCH")]
        cwd = [f"-fdebug-prefix-map=/proc/self/cwd={CHECK.sub('', str(Path.cwd()))}"] if _has_debug(options) else []
        to_assembly = ({"-c": "-S", target: assembly}.get(word, word) for word in self._less_unseen(options))
        words = [program, "-D__CUDA_ARCH__=900", _LATE_COLLECTION, *cwd, *to_assembly]
        outcome = self._act(part, words, inputs, [assembly])
        if outcome.code and ": error: " in outcome.output and self._translate_whole(part.needs[0]):
            outcome = self._act(part, words, {**inputs, code: Path(code).read_bytes()}, [assembly])
        if outcome.code:
            return outcome
        at = options.index(code)
        options[at : at + 1] = ["-Xassembler", f"-I{self.directory}", "-x", "assembler", assembly]
        assembled = self._start(part, [program, *options])
        return assembled._replace(output=outcome.output + assembled.output)

    def _less_unseen(self, words: list[str]) -> Iterator[str]:
        """Less the header directories that an action lacks or has no use for, so that they do not tell two apart."""
        rest = iter(words)
        for word in rest:
            option = next((option for option in _SEARCH_OPTIONS if word.startswith(option)), None)
            if not option:
                yield from [word, next(rest, "")] if word.startswith("-X") else [word]
                continue
            directory = word.removeprefix(option) or next(rest, "")
            if self.paths.is_toolchains(directory) and not _OF_A_PYTHON.search(directory):
                yield from (option, directory)

    def _act(
        self,
        part: Part,
        words: list[str],
        inputs: dict[str, bytes],
        outputs: list[str],
        deferred: tuple[Part, Callable[[], bytes]] | None = None,
    ) -> Outcome:
        """Have the broker run a command on files whose names tell nothing of other archs or of their place."""
        names = {file: _ARCH_IN_NAME.sub("", Path(file).name) for file in (*filter(self._is_own, words), *inputs)}
        names |= {file: f"output{Path(file).suffix}" for file in outputs if not self._is_own(file)}
        if part.stage.kind == "cudafe++":
            stub = str(after(words, "--stub_file_name"))
            names[stub] = _ARCH_IN_NAME.sub("", stub)
        if is_shared := bool(deferred and deferred[0].rest):
            names = shared_headers.neutral([*names, *(str(after(words, option)) for option in _NAMES_SOURCE)])
        files = {names[file]: data for file, data in inputs.items()}
        digests = {name: sha256(data) for name, data in files.items()}
        late = {names[deferred[0].stage.writes[0]]: deferred[1]} if deferred else {}
        digests |= dict.fromkeys(late, deferred[0].digest if deferred else "")
        command = [names.get(word) or self.paths.portable(word) for word in words]
        action = Action(command, self._action_environment(), digests, [names[file] for file in outputs])
        demand = self._demand(part.stage.kind)._replace(recurs=is_shared)
        product = self.client.act(action, demand, lambda: {**files, **{name: get() for name, get in late.items()}})
        for file in outputs:
            if names[file] in product.files:
                Path(file).write_bytes(product.files[names[file]])
        part.compiled = not product.cached
        part.spent.append(product.outcome)
        return product.outcome._replace(output=self.paths.real(product.outcome.output))

    def _action_environment(self) -> dict[str, str]:
        env = {name: value for name, value in self.listing.env.items() if name.endswith(("PATH", "LIBRARY_DIR"))}
        return {
            name: ":".join(filter(self.paths.is_toolchains, filter(None, value.split(":"))))
            for name, value in env.items()
        }

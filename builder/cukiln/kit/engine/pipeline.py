"""Run the jobs of one call, each as soon as its inputs are there."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path

from ..compiler.command import Command
from ..compiler.listing import CICC, COMPILE, CUDAFE, FATBINARY, HOST, LINK, PREPROCESS, PTXAS
from ..process import Outcome, measured
from . import actions, anonymous, preload, preprocessed, shared_headers
from .client import Action, Client, Demand
from .graph import ARCH_IN_NAME, SOURCE_NAME_OPTIONS, Graph, Job
from .inputs import Inputs, Tracer
from .manifest import ProjectCache, may_hide_root
from .paths import is_compiler_check
from .preprocessor import Preprocessor
from .store import sha256

# MiB, until a larger one has been seen. A planner's estimate is for cicc, and the others take a share of it.
_MEMORY = {CICC: 1000, PTXAS: 500, CUDAFE: 500, HOST: 500, COMPILE: 500, LINK: 500}
_SHARE = {CICC: 1.0, PTXAS: 0.25, CUDAFE: 0.5, HOST: 0.4}


class Pipeline:
    def __init__(self, graph: Graph, client: Client, cache: ProjectCache | None) -> None:
        self.graph, self.paths, self.client, self.cache = graph, graph.paths, client, cache
        self.env = {**os.environ, **graph.listing.env, "KIT_NESTED": "1"}
        self.since = time.monotonic()
        self.seconds, self.memory = map(float, os.environ.get("KIT_ESTIMATE", "0 0").split())
        self.tracer = Tracer(graph.directory, graph.paths)
        self.preprocessors = {
            job: Preprocessor(graph, job, cache, partial(self._run_in_place, job, job.stage.words))
            for job in graph.of_kind(PREPROCESS)
        }
        self._preloading: dict[str, str] = {}
        self._unreported = list(graph.jobs)
        self._lock = threading.Lock()

    def run(self) -> Outcome:
        """The outcome has the messages of all stages up to the first that failed, as nvcc's would."""
        jobs = self.graph.jobs
        if compiles := self.graph.of_kind(PREPROCESS, COMPILE):
            library = preload.built(compiles[0].stage.words[0], Path(self.graph.directory))
            self._preloading = preload.environment(library, os.environ.get("LD_PRELOAD", ""))
        threads = [threading.Thread(target=self._run_job, args=[job], daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        messages, code = [self.graph.listing.messages], 0
        for job in jobs:
            if job.outcome and not code:
                lines, code = job.outcome.output.splitlines(), job.outcome.code
                if 128 < code < 160:
                    lines.append(f"nvcc error   : '{Path(job.stage.words[0]).name}' died due to signal {code - 128}")
                # With -v the host compiler describes itself, and CMake reads that.
                is_tagged = job.stage.arch and not (job.kind == PREPROCESS and job.stage.command.has("-v"))
                messages += [f"[{job.stage.arch}] {line}\n" if is_tagged else f"{line}\n" for line in lines]
        return Outcome(code or int(not all(job.outcome for job in jobs)), "".join(messages))

    @property
    def inputs(self) -> Inputs:
        return reduce(Inputs.plus, (job.inputs for job in self.graph.jobs))

    def _run_job(self, job: Job) -> None:
        try:
            for need in job.needs:
                need.ended.wait()
            if all(need.outcome and not need.outcome.code for need in job.needs):
                job.outcome = self._outcome_of(job)
        except OSError as error:
            job.outcome = Outcome(1, f"error: {error}")
        finally:
            job.ended.set()
        self._report(job)

    def _outcome_of(self, job: Job) -> Outcome:
        if job.kind == PREPROCESS:
            return self.preprocessors[job].run()
        if not job.is_action:
            job.compiled = job.kind != FATBINARY or any(need.compiled for need in job.needs)
            if job.kind == HOST:  # cudafe++'s code includes the stubs under the name that an action gives them
                stub = Path(self.graph.host_includes(job.needs[0])[0])
                stub.with_name(ARCH_IN_NAME.sub("", stub.name)).write_bytes(
                    preprocessed.without_markers(stub.read_bytes())
                )
            return self._run_in_place(job, job.stage.words)
        if job.kind == PTXAS:
            ptx = next(file for file in job.needs[0].stage.outputs if file in job.stage.words)
            return self._run_action(job, job.stage.words, {ptx: Path(ptx).read_bytes()}, job.stage.outputs)
        return self._compile_host(job) if job.kind == HOST else self._translate(job)

    def _report(self, ended: Job) -> None:
        """Once the last job under a label has ended, tell what they took together."""
        label = self.graph.label(ended)
        with self._lock:
            self._unreported.remove(ended)
            if label in map(self.graph.label, self._unreported):
                return
        jobs = [job for job in self.graph.jobs if self.graph.label(job) == label and job.outcome]
        spent = [outcome for job in jobs for outcome in job.spent]
        if jobs:
            seconds, cpu = sum(one.seconds for one in spent), sum(one.cpu_seconds for one in spent)
            cached = not any(job.compiled or (job.outcome and job.outcome.code) for job in jobs)
            self.tell(label, seconds, cpu, max((one.memory for one in spent), default=0), cached)

    def tell(self, label: str, seconds: float, cpu_seconds: float, memory: int, cached: bool) -> None:
        if not is_compiler_check(str(Path.cwd())):
            self.client.tell("part", label, seconds, cpu_seconds, memory, cached)

    def _demand(self, kind: str) -> Demand:
        if self.memory and kind in _SHARE:
            return Demand(f"planned {kind}", 200 + int(self.memory * _SHARE[kind]), self.seconds, self.since)
        return Demand(kind, _MEMORY.get(kind, 200), self.seconds, self.since)

    def _run_in_place(self, job: Job, words: list[str]) -> Outcome:
        """Run a command among the project's files, and note which of them a compiler looks at."""
        is_traced = bool(self.cache) and job.kind in (PREPROCESS, COMPILE, HOST)
        env = {**self.env, **({} if job.kind == LINK else self._preloading)}
        env |= self.tracer.environment(job.name) if is_traced else {}
        run = partial(measured, words, "stderr", env=env, close_fds=False)  # an input may be named as /dev/fd/N
        outcome = self.client.in_job_slot(run, self._demand(job.kind))
        if is_traced:
            command = job.stage.command
            job.inputs = self.tracer.inputs(job.name, words[0], [*job.stage.outputs, dependency_file(command) or ""])
            job.inputs = job.inputs.tied_to(self.paths) if may_hide_root(command, self.paths) else job.inputs
        job.spent.append(outcome)
        return outcome

    def _translate(self, job: Job) -> Outcome:
        """Run cicc or cudafe++ on a preprocessor's output."""
        source, stage = self.preprocessors[job.needs[0]], job.stage
        words = [word for word in stage.words if word != "--gen_module_id_file"]
        module_id = actions.module_id(self.graph, job)
        given_id = shared_headers.MODULE_ID if source.rest else module_id
        inputs = {str(stage.option("--module_id_file_name")): given_id.encode()}
        outcome = self._run_action(job, words, inputs, stage.outputs, source)
        if source.headers and not is_compiler_check(str(Path.cwd())):
            self.client.tell("headers", self.graph.label(job), source.headers)
        if source.rest and not outcome.code:
            code = Path(stage.outputs[0])
            code.write_bytes(shared_headers.joined(code.read_bytes(), os.fsencode(source.rest), module_id))
        return outcome._replace(output=source.finish(outcome.output))

    def _translate_whole(self, cudafe: Job) -> bool:
        """Run cudafe++ again, if it has seen only the shared headers. Say whether that gave new code."""
        source = self.preprocessors[cudafe.needs[0]]
        return bool(source.rest) and not (source.preprocess(whole=True).code or self._translate(cudafe).code)

    def _compile_host(self, job: Job) -> Outcome:
        """Compile to assembly without the device code, so that any archs can share that. Then assemble both."""
        cudafe, directory = job.needs[0], self.graph.directory
        code, (stub, fatbin) = cudafe.stage.outputs[0], self.graph.host_includes(cudafe)
        assembly, device_code = f"{code}.s", f"{sha256(Path(fatbin).name)[:8]}.fatbin"
        Path(fatbin).with_suffix("").replace(Path(directory, device_code))
        inputs = {
            code: Path(code).read_bytes(),
            stub: preprocessed.without_markers(Path(stub).read_bytes()),
            fatbin: preprocessed.referring_to(device_code, Path(fatbin).read_bytes()),
        }
        words = actions.to_assembly(job.stage.command, assembly, self.paths)
        outcome = self._run_action(job, words, inputs, [assembly])
        if outcome.code == 1 and self._translate_whole(cudafe):
            outcome = self._run_action(job, words, {**inputs, code: Path(code).read_bytes()}, [assembly])
        if outcome.code:
            return outcome
        assembled = self._run_in_place(job, actions.from_assembly(job.stage.command, assembly, directory))
        return assembled._replace(output=outcome.output + assembled.output)

    def _run_action(
        self,
        job: Job,
        words: list[str],
        inputs: dict[str, bytes],
        outputs: list[str],
        source: Preprocessor | None = None,
    ) -> Outcome:
        """Have the broker run a command on `inputs`, and on the text of `source`, which is made only on a miss."""
        names = actions.file_names(self.graph, job, [*filter(self.graph.is_temporary, words), *inputs], outputs)
        restored: Callable[[bytes], bytes] = bytes
        if source and source.is_anonymous:
            included = job.stage.option("--include_file_name")
            names |= {included: included} if included else {}
            names = {file: anonymous.file_name(name, job.source) for file, name in names.items()}
            names |= dict.fromkeys(filter(None, map(job.stage.option, SOURCE_NAME_OPTIONS)), anonymous.SOURCE)
            restored = partial(anonymous.restored, source=source.source_name)
        files = {names[file]: data for file, data in inputs.items()}
        digests = {name: sha256(data) for name, data in files.items()}
        late: dict[str, Callable[[], bytes]] = {}
        if source:
            name = names[source.job.stage.outputs[0]]
            late[name], digests[name] = source.given, source.digest
        command = [names.get(word) or self.paths.portable(word) for word in words]
        action = Action(command, actions.environment(self.graph), digests, [names[file] for file in outputs])
        demand = self._demand(job.kind)._replace(recurs=bool(source and source.rest))
        product = self.client.act(action, demand, lambda: {**files, **{name: get() for name, get in late.items()}})
        for file in outputs:
            if names[file] in product.files:
                Path(file).write_bytes(restored(product.files[names[file]]))
        job.compiled = not product.cached
        job.spent.append(product.outcome)
        return product.outcome._replace(output=self.paths.real(restored(product.outcome.output.encode()).decode()))


def dependency_file(gcc: Command) -> str | None:
    """The file that GCC writes for -MD or -MMD. A source that is not preprocessed gets none."""
    is_preprocessed = any(source.language in ("c", "c++", "assembler-with-cpp") for source in gcc.sources)
    if not (is_preprocessed and gcc.has("-MD", "-MMD")):
        return None
    return gcc.value("-MF") or f"{os.path.splitext(gcc.output or '')[0]}.d"  # noqa: PTH122 (as GCC spells it)

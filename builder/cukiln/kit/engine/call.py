"""One compiler call: `main` takes the compiler and its arguments, and behaves as that command would."""

from __future__ import annotations

import os
import shutil
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

from ..compiler import toolkit
from ..compiler.command import Command, Mode, is_nvcc
from ..compiler.listing import CICC, FATBINARY, PTXAS, Listing, NotUnderstood
from ..compiler.rewrite import for_nvcc, rewrite
from ..compiler.settings import Settings
from ..description import flags
from ..process import Outcome, measured
from . import parts
from .cached_call import CachedCall, list_stages
from .client import Client, Demand
from .paths import Paths, without_check
from .store import sha256

_LONG = 10  # seconds


def _tell_watch(settings: Settings, event: str, command: Command, *values: object) -> None:
    """Pass on what a call does, so that its cell can warn of it. The build goes on if nobody listens."""
    if settings.watch and command.sources:
        with suppress(OSError):
            Client(settings.watch).tell(event, str(Path.cwd()), command.sources[-1].path, command.output, *values)


def _tell_archs(settings: Settings, command: Command, listing: Listing) -> None:
    """A planner chooses the archs itself, and a program that one call makes is mostly a probe of the GPU."""
    is_program = command.mode is Mode.LINK and not command.has("-shared")
    makes_fatbin = {CICC, FATBINARY} <= {stage.kind for stage in listing.stages}
    if makes_fatbin and not is_program and "KIT_ESTIMATE" not in os.environ:
        archs = ([one.arch for one in listing.stages if one.kind == kind and one.arch] for kind in (CICC, PTXAS))
        _tell_watch(settings, "archs", command, *archs)


def _takes_directory(command: Command) -> bool:
    """Whether nvcc can be told where its temporary files go. Their usual names put its process id into the object."""
    stems = [Path(source.path).stem for source in command.sources]
    has_own_place = command.has("-keep", "-keep-dir", "-save-temps", "-objtemp", "-clean")
    makes_object = command.mode in (Mode.OBJECT, Mode.ARCHIVE, Mode.DEVICE_LINK, Mode.LINK)
    return makes_object and not has_own_place and len(set(stems)) == len(stems)


def _run_as_it_is(command: Command, executable: str, client: Client, directory: str) -> int:
    if command.is_nvcc:
        command = command.extended(after=for_nvcc(flags("KIT_HOST_FLAGS")))
        if _takes_directory(command) and os.access(".", os.W_OK):
            Path(directory).mkdir(exist_ok=True)
            command = command.extended(["--keep", "--keep-dir", directory])
    words, env = [command.program, *command.words], {**command.environment(), "KIT_NESTED": "1"}
    job = partial(measured, words, capture="none", executable=executable, env=env, close_fds=False)
    # A job that is killed in its slot runs again, and would then find its standard input used up.
    return (job() if command.reads_standard_input else client.in_job_slot(job, Demand("call", 1000))).code


def _stages_directory(command: Command) -> str:
    """It is named after the output, because its name can reach debug information."""
    name = Paths.of_call().portable(without_check(command.output or str(command.words)))
    return f".stages-{sha256(name)[:12]}"


def _run(command: Command, executable: str, settings: Settings, client: Client) -> int:
    directory = _stages_directory(command)
    shutil.rmtree(directory, ignore_errors=True)
    run: Callable[[CachedCall], Outcome] = CachedCall.run
    if parts.is_part():
        from .parts import survey

        if survey.stands_in(command):
            return 0
        run = survey.run
    try:
        if command.reads_standard_input or not os.access(".", os.W_OK):
            raise NotUnderstood("its source is no file, or there is no place for the stages' files")
        listing = list_stages(command, directory)
        _tell_archs(settings, command, listing)
        Path(directory).mkdir()
        outcome = run(CachedCall(command, listing, directory, client))
    except NotUnderstood:
        return _run_as_it_is(command, executable, client, directory)
    finally:
        shutil.rmtree(directory, ignore_errors=True)
    sys.stderr.buffer.write(outcome.output.encode(errors="replace"))
    has_threads = command.is_nvcc and command.value("-t") not in (None, "1")
    return 255 if has_threads and 0 < outcome.code < 128 else outcome.code  # as nvcc does for any failed stage


def _report_while_running(command: Command, client: Client) -> None:
    """Name a long call to the user, until this process ends."""
    name = Path(command.sources[-1].path if command.sources else command.output or command.program).name
    with suppress(OSError):
        for seconds in count(_LONG, _LONG):
            time.sleep(_LONG)
            client.tell("running", name, seconds)


def _program(name: str, settings: Settings) -> str:
    """The real compiler. The launchers leave PATH, so that the call's stages do not come back to the engine."""
    os.environ["PATH"] = toolkit.plain_path()
    return settings.compilers.get(Path(name).name) or toolkit.located(name)


def _tell_done(client: Client) -> None:
    client.tell("done", float(os.environ.get("KIT_ESTIMATE", "0").split()[0]))


def replay(argv: list[str]) -> Outcome | None:
    """Finish a call of GCC, if it is cached. This runs in another process than the caller's (`replay.py`).

    A call with a response file is left alone, since that file may be one of the caller's descriptors.
    """
    name, *words = argv
    if is_nvcc(name) or "KIT_NESTED" in os.environ or any(word.startswith("@") for word in words):
        return None
    settings, client = Settings.read(), Client(os.environ["KIT_ENGINE"])
    command = Command(_program(name, settings), words, os.environ)
    if command.is_nvcc or command.mode is not Mode.OBJECT or command.reads_standard_input:
        return None
    command, replaced = rewrite(command, settings)
    directory = _stages_directory(command)
    if outcome := CachedCall(command, list_stages(command, directory), directory, client).replay():
        for event in replaced:
            _tell_watch(settings, event, command)
        _tell_done(client)
    return outcome


def main() -> None:
    name, *words = sys.argv[1:]
    settings, address = Settings.read(), os.environ.get("KIT_ENGINE")
    program = _program(name, settings)
    executable = os.environ.get("KIT_NVCC", program) if is_nvcc(program) else program
    try:
        # A nested call is a stage of another call, whose flags are complete and which holds a job slot.
        if (
            not address
            or "KIT_NESTED" in os.environ
            or (command := Command(program, words, os.environ)).mode is Mode.QUERY
        ):
            os.execvp(executable, [program, *words])
        command, replaced = rewrite(command, settings)
        for event in replaced:
            _tell_watch(settings, event, command)
        threading.Thread(target=_report_while_running, args=[command, Client(address)], daemon=True).start()
        code = _run(command, executable, settings, Client(address))
        _tell_done(Client(address))
    except OSError as error:
        sys.exit(f"error: {error}")
    sys.stderr.flush()
    os._exit(code)  # an orderly shutdown of Python would add a sixth to the time of a cached call

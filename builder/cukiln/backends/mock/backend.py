"""Run mock for each cell, several at once where cores and memory allow."""

import errno
import itertools
import shutil
import socket
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from cukiln.backends import srpm
from cukiln.backends.base import Done, Session, Task
from cukiln.backends.mock import status
from cukiln.backends.mock.chroot import Chroot
from cukiln.backends.mock.config import install_config, require_trust, run_config, write_config
from cukiln.backends.mock.console import Terminals, following
from cukiln.backends.mock.status import check
from cukiln.errors import BuildError, CukilnError
from cukiln.kit.pool import as_finished
from cukiln.kit.process import Outcome
from cukiln.matrix.model import Cell
from cukiln.results.model import Timing
from cukiln.toolchain import compile_cache

# The minimum that each cell gets when several run in parallel. One Hopper batch takes nearly 4 GiB.
CELL_CORES = 2
CELL_MEMORY = 4096  # MiB
SLOTS = "cukiln-mock"  # the name prefix of the sockets that reserve chroots


def shares(cells: int, cores: int, memory: int) -> tuple[int, int]:
    """The cores and memory of each cell."""
    parallel = max(1, min(cells, cores // CELL_CORES, memory // CELL_MEMORY))
    return cores // parallel, memory // parallel


@contextmanager
def free_slot() -> Iterator[str]:
    """Reserve the first chroot name that no build on this machine is using.

    mock keeps a bootstrap chroot for each name, so names are reused. A name is reserved by binding an abstract socket.
    That works across users and caches, and the kernel releases it when cukiln ends for any reason.
    """
    with socket.socket(socket.AF_UNIX) as claim:
        for number in itertools.count(1):
            try:
                claim.bind(f"\0{SLOTS}-{number}")
                break
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
        yield f"slot{number}"


class Mock:
    reuses_results = True

    def __init__(self, session: Session) -> None:
        self.session = session
        self.terminals = Terminals()

    def pin(self, cell: Cell) -> object:
        return srpm.pin(self.session)

    def run(self, tasks: Sequence[Task]) -> Generator[Done, None, None]:
        session = self.session
        require_trust(session.matrix)
        check()
        sources = yield from srpm.prepare(session, tasks)
        cores, memory = shares(len(sources), session.cores, session.memory)
        session.progress.note("Building in mock")
        session.progress.expect(len(sources))
        rebuild = partial(self._rebuild, cores=cores, memory=memory)
        at_once = min(session.cores // cores, session.memory // memory)
        with closing(as_finished(rebuild, sources, at_once, self.terminals.hang_up)) as ended:
            for source, outcome in ended:
                task, timing = source.task, Timing.of(f"PACKAGE {source.task.cell.id}", outcome)
                session.progress.advance(timing)
                error = self._gather(task, outcome.code)
                installed = (self._results(task) / status.PACKAGE_LIST).read_text(encoding="utf-8", errors="replace")
                yield Done(
                    task,
                    error,
                    status.build_root(installed.splitlines()),
                    source.plan,
                    (timing,),
                    partial(self._open_root, task),
                )

    @contextmanager
    def _open_root(self, task: Task, log: Path) -> Iterator[Chroot]:
        """Open a new chroot for the install check.

        It lacks the build dependencies, which could hide a missing Requires.
        """
        directory = self._results(task) / "install"
        config, shared = directory / "mock.cfg", directory / "shared"
        with free_slot() as slot:
            mock = ["mock", "--root", config, "--resultdir", directory, "--uniqueext", slot]
            root = Chroot(self.terminals, mock, shared, log)
            text = install_config(
                (task.inputs / "mock.cfg").read_text(encoding="utf-8"), task.cell.id, shared, root.mount
            )
            write_config(config, text, self.session.matrix.file.mock)
            root.remove()  # a killed run may have left one of this name
            try:
                yield root
            except KeyboardInterrupt:
                self.terminals.hang_up()
                raise
            finally:
                root.remove()

    def _results(self, task: Task) -> Path:
        return self.session.scratch / "mock" / task.cell.id

    def _rebuild(self, source: srpm.SourcePackage, cores: int, memory: int) -> Outcome:
        session, task = self.session, source.task
        directory = self._results(task)
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        package_list = directory / status.PACKAGE_LIST
        package_list.touch()
        cached = session.matrix.file.mock.ccache
        cache = compile_cache.directory(session.matrix, session.cache, session.scratch) if cached else None
        rendered = (task.inputs / "mock.cfg").read_text(encoding="utf-8")
        config = directory / "mock.cfg"
        text = run_config(rendered, task.cell.id, cores, memory, cache, package_list)
        write_config(config, text, session.matrix.file.mock)
        command = ["mock", "--root", config, "--resultdir", directory, "--rebuild", source.path]
        with (
            free_slot() as slot,
            (directory / status.CONSOLE).open("wb") as console,
            task.log.open("wb") as log,
            following(directory / "build.log", log),
        ):
            return self.terminals.run([*command, "--uniqueext", slot], console)

    def _gather(self, task: Task, code: int) -> CukilnError | None:
        directory = self._results(task)
        if not code:
            packages = list(directory.glob("*.rpm"))
            for package in packages:
                package.rename(task.packages / package.name)
            built = any(not package.name.endswith(".src.rpm") for package in packages)
            return None if built else BuildError("mock succeeded, but left no package")
        # The cause of a failure before rpmbuild is in root.log, and that of a time-out only on the console.
        more = [status.CONSOLE] if status.last_stage(directory) == "rpmbuild" else ["root.log", status.CONSOLE]
        with task.log.open("a", encoding="utf-8") as log:
            log.writelines(status.read_log(directory / name) for name in more)
        return status.failure(code, directory)


def create(session: Session) -> Mock:
    return Mock(session)

"""Open a cell's build root: pin, render, find or unpack the tree, and run the user's command."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

from cukiln.backends import open_backend
from cukiln.backends.base import Progress, Session, Task
from cukiln.backends.shell import kept, steps, terminal
from cukiln.backends.shell.base import Enterable, OpenRoot
from cukiln.common.cache import scratch_dir
from cukiln.common.text import inert
from cukiln.kit.machine import usable_cores, usable_memory
from cukiln.matrix.model import Cell, Matrix
from cukiln.matrix.support import BackendName
from cukiln.render import Renderer
from cukiln.render.files import lay_out
from cukiln.toolchain.lockfile import Lock


def open_shell(
    matrix: Matrix,
    cell: Cell,
    backend: BackendName,
    command: Sequence[str],
    *,
    jobs: int | None,
    locked: bool,
    progress: Progress,
) -> int:
    """Run the command, or else bash, on the standard streams of this process, and return its exit status."""
    with Lock(matrix, locked=locked).in_use() as lock, scratch_dir() as scratch, kept.using(matrix, cell.id) as tree:
        session = Session(matrix, lock, scratch, jobs or usable_cores(), usable_memory(), progress=progress)
        builder = cast("Enterable", open_backend(backend, session))
        builder.pin(cell)
        files = Renderer(matrix, lock, sources=True).render(cell).files
        task = Task(cell, lay_out(files, scratch / "inputs", lock.epoch), scratch / "packages", scratch / "log")
        tree = tree if tree and tree.backend == backend else None
        top, program, mounted = tree.top if tree else scratch / "top", scratch / "step", scratch / "terminal"
        for directory in (top, task.packages, mounted):
            directory.mkdir(exist_ok=True)
        program.touch()
        program.chmod(0o755)
        with builder.enter(task, top, {steps.PROGRAM: program, terminal.MOUNT: mounted}) as root:
            program.write_text(steps.program(root.build), encoding="utf-8")
            if tree:
                progress.note(
                    f"This is the tree of the failed build. `{steps.PROGRAM} {tree.step}` repeats the step that failed."
                )
            else:
                progress.note(
                    f"No failed build of {cell.id} is kept on {backend}. Your changes are discarded when the "
                    "shell ends."
                )
            starts_afresh = list(command) in ([steps.PROGRAM, steps.PREP], [steps.PROGRAM, steps.ALL])
            if not (starts_afresh or _has_source(top)):
                _unpack(root, progress)
            shell = ["env", rf"PS1={cell.id} \w\$ ", "bash", "--norc"]
            return terminal.attach(root, mounted, steps.source_directory(top), command or shell)


def _has_source(top: Path) -> bool:
    return (top / "source").exists() or (top / "BUILD").exists()


def _unpack(root: OpenRoot, progress: Progress) -> None:
    """Unpack and patch the source. A failure only warns, since a broken patch is one reason to open the shell."""
    outcome = root.run([steps.PROGRAM, steps.PREP])
    if outcome.code:
        for line in outcome.output.splitlines()[-20:]:
            progress.note(inert(line))
        progress.note("warning: the source could not be fully unpacked and patched")

"""Try a matrix's patches on its source, one by one, with the build's own `patch` in the sandbox."""

import os
import shutil
from pathlib import Path
from typing import Literal

from msgspec import Struct

from cukiln.backends.planning import planning
from cukiln.backends.workspace import KitFailure, Workspace
from cukiln.common.cache import remove_tree
from cukiln.render.files import Renderer
from cukiln.render.kinds import INPUTS
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.sandbox import Sandbox
from cukiln.toolchain.spec_text import further_files

_PATCH = "/patches/current"


class Patch(Struct, frozen=True):
    name: str
    status: Literal["applies", "upstream", "fails"]  # upstream: the source has the change already
    output: str = ""  # what `patch` said of one that fails


def try_patches(lock: Lock) -> list[Patch]:
    """Apply each patch on top of the earlier ones that applied, and return the outcomes."""
    matrix = lock.matrix
    paths = dict(zip(matrix.package.patches, lock.patches(), strict=False))
    paths |= {name: path for name, path in further_files(matrix).items() if path.suffix in (".patch", ".diff")}
    if not paths:
        return []
    levels = (1, 0, 2) if matrix.package.spec else (1,)  # a packager's own spec chooses its -p
    files = Renderer(matrix, lock, sources=True).render(matrix.cells[0]).files
    with planning(lock, {"inputs": files}) as (session, tools, inputs):
        tree, trial = (Workspace(session.scratch / name, session.processes) for name in ("tree", "trial"))
        (folder := session.scratch / "patch").mkdir()
        sandbox = Sandbox(tools, read={INPUTS: inputs["inputs"], str(Path(_PATCH).parent): folder})
        try:
            tree.prepare(sandbox, lock.source().name, ())
        except KitFailure as failure:
            raise failure.error from None

        def complaint(*options: str) -> str | None:
            """Patch a fresh copy of the tree, and return any error.

            `patch` replaces whole files, so hard links are safe.
            """
            remove_tree(trial.directory)
            shutil.copytree(tree.directory, trial.directory, symlinks=True, copy_function=os.link)
            try:
                trial.run(sandbox, ["patch", *options, "--fuzz=0", "--no-backup-if-mismatch", "-f", "-i", _PATCH])
            except KitFailure as failure:
                return failure.output
            return None

        results = []
        for name, path in paths.items():
            shutil.copyfile(path, folder / Path(_PATCH).name)
            first = complaint(f"-p{levels[0]}")
            if first is None or any(complaint(f"-p{level}") is None for level in levels[1:]):
                results.append(Patch(name, "applies"))
                tree, trial = trial, tree
            elif any(complaint(f"-p{level}", "--reverse") is None for level in levels):
                results.append(Patch(name, "upstream"))
            else:
                results.append(Patch(name, "fails", first.strip()))
    return results

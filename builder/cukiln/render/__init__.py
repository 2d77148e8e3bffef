"""Render the files that build a cell: its spec or control file, build.json, the kit and so on."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from cukiln.common.outdir import OutDir, holding
from cukiln.matrix.load import select_cells
from cukiln.matrix.model import Matrix
from cukiln.render.files import Rendered, Renderer
from cukiln.toolchain.lockfile import Lock

__all__ = ["Rendered", "Renderer", "render_cells"]


def render_cells(
    matrix: Matrix, cells: Sequence[str] = (), *, out: Path | str = "out", sources: bool = False
) -> dict[str, Rendered]:
    """Write each cell's files to `out/<id>/`. With `sources`, the source archive is fetched and written too."""
    chosen, lock = select_cells(matrix, cells), Lock(matrix, write=sources)
    with lock.in_use() if sources else nullcontext(), holding(Path(out), (cell.id for cell in chosen)):
        renderer = Renderer(matrix, lock, sources=sources)
        rendered = {cell.id: renderer.render(cell) for cell in chosen}
        directories = {name: OutDir(Path(out, name)) for name in rendered}
        for name, directory in directories.items():
            directory.check(rendered[name].files)
        for name, directory in directories.items():
            directory.sweep()
            directory.remove(rendered[name].left_out)
            directory.write(rendered[name].files)
    return rendered

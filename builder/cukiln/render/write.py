"""Render cells into a directory."""

from collections.abc import Sequence
from pathlib import Path

from cukiln.matrix.load import select_cells
from cukiln.matrix.model import Matrix
from cukiln.outdir import OutDir, holding
from cukiln.render.files import Rendered, Renderer
from cukiln.toolchain.lock import Lock


def render_cells(
    matrix: Matrix, cells: Sequence[str] = (), *, out: Path | str = "out", sources: bool = False
) -> dict[str, Rendered]:
    """Write each cell's files to `out/<id>/`. With `sources`, the source archive is fetched and written too."""
    renderer = Renderer(matrix, Lock(matrix, write=sources), sources=sources)
    rendered = {cell.id: renderer.render(cell) for cell in select_cells(matrix, cells)}
    with holding(Path(out), rendered):
        for name, (files, left_out) in rendered.items():
            directory = OutDir(Path(out, name))
            directory.remove(left_out)
            directory.write(files)
    return rendered

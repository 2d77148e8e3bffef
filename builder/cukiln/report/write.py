"""Put the page together and write it."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec
from markupsafe import Markup
from rich.filesize import decimal

from cukiln.common.files import replacing
from cukiln.common.text import counted, duration
from cukiln.compare import view as compare_view
from cukiln.compare.cells import BuiltCell, read_run
from cukiln.compare.run import compare_cells
from cukiln.errors import InputError
from cukiln.render.templates import BUILT_IN, Templates
from cukiln.report.findings import findings_by_arch
from cukiln.report.kernels import kernel_rows
from cukiln.report.plots import bench_view, effect_plot
from cukiln.report.timeline import costliest_headers, lay_out_jobs
from cukiln.results.directory import find_run

REPORT = "report.html"
_MARK = b'<meta name="generator" content="cukiln">'


def write_report(
    run: Path | str = "out", file: Path | str | None = None, *, baseline: Path | str | None = None
) -> Path:
    """Write the report for an output directory or one cell, by default into it. `baseline` adds a comparison."""
    cells = read_run(Path(run))
    path = Path(file) if file else Path(run) / REPORT
    path = path / REPORT if path.is_dir() else path
    if (path.exists() or path.is_symlink()) and not _is_report(path):
        raise InputError(
            f"{path} was not written by cukiln, so it was not overwritten", "move it, or choose another --out"
        )
    unfinished = [cell.path.name for cell in find_run(Path(run)).unfinished]
    page = _render(cells, unfinished, read_run(Path(baseline)) if baseline else None)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8")
    return path


def _is_report(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARK in file.read(200)


def _grid(cells: Sequence[BuiltCell]) -> dict[tuple[str, str], dict[str, BuiltCell]]:
    """Arrange the cells by CUDA release and arch set, then by distro, Python and torch."""
    grid: dict[tuple[str, str], dict[str, BuiltCell]] = {}
    for cell in cells:
        info = cell.result.cell
        arch_set, _, rest = info.id.removeprefix(f"cu{info.cuda}-").rpartition(f"-{info.distro}")
        grid.setdefault((info.cuda, arch_set), {})[info.distro + rest.replace("-", " ")] = cell
    return grid


def _render(run: dict[str, BuiltCell], unfinished: list[str], baseline: dict[str, BuiltCell] | None) -> str:
    cells = list(run.values())
    comparison = compare_cells(baseline, run) if baseline else None
    script = (BUILT_IN / "report/page.js").read_text(encoding="utf-8")
    kernels = kernel_rows(cells)
    environment = Templates().environment.overlay(autoescape=True)
    environment.filters.update(bytes=decimal, duration=duration, counted=counted, arch_row=compare_view.arch_row)
    return environment.get_template("report/page.html.j2").render(
        style=Markup((BUILT_IN / "report/page.css").read_text(encoding="utf-8")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        cells=cells,
        unfinished=unfinished,
        product=cells[0].result.name.rpartition("-cuda")[0] or cells[0].result.name,
        grid=(grid := _grid(cells)),
        distros=list(dict.fromkeys(column for row in grid.values() for column in row)),
        findings=findings_by_arch(cells),
        timeline=lay_out_jobs(cells),
        headers=costliest_headers(cells),
        kernels=kernels,
        # With "<" escaped, nothing in the data can close its script element.
        kernel_data=Markup(msgspec.json.encode(kernels).decode().replace("<", "\\u003c")),
        tested=[cell for cell in cells if any(step.place for step in cell.verdict.steps)],
        benches={cell.id: bench_view(cell.bench) for cell in cells if cell.bench},
        comparison=comparison,
        effects=comparison and effect_plot(comparison),
        words=compare_view,
    )

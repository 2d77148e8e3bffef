"""The mock and copr back ends get real source packages, and their stand-ins answer with really built packages."""

import shutil
from pathlib import Path

import pytest

from cukiln.build import build_cells
from cukiln.matrix.load import load_matrix

EXAMPLE = Path(__file__).parents[3] / "examples" / "gemm"


@pytest.fixture(scope="package")
def built(tmp_path_factory):
    """The example's packages, from the local back end."""
    root = tmp_path_factory.mktemp("built")
    matrix = load_matrix(shutil.copytree(EXAMPLE, root / "gemm") / "matrix.yaml")
    (result,) = build_cells(matrix, out=root / "out")
    assert result.status == "ok", result.error
    return [root / "out" / result.cell.id / package.name for package in result.packages]


@pytest.fixture
def gemm(tmp_path):
    """Make the example's matrix, with more YAML at its end, and return the arguments of a build."""
    matrix = shutil.copytree(EXAMPLE, tmp_path / "gemm") / "matrix.yaml"
    original = matrix.read_text()

    def arguments(backend, more="", distros="el9"):
        matrix.write_text(original.replace("distros: [el9]", f"distros: [{distros}]") + more)
        return ["build", "-f", str(matrix), "--out", str(tmp_path / "out"), "--backend", backend]

    return arguments

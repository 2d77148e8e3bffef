import pytest

MATRIX = """package: {name: cutlass, version: 4.2.0, source: {pypi: nvidia-cutlass==4.2.0.0}, recipe: cutlass}
cuda: [12.9, 13.0]
archs: {fat: [75, 80, 90a], hopper: [90a], ada: [89]}
distros: [el9, fedora-43]
"""


@pytest.fixture
def matrix_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".git").mkdir()
    (tmp_path / "matrix.yaml").write_text(MATRIX)
    return tmp_path / "matrix.yaml"

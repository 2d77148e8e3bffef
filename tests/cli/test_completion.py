import pytest

MATRIX = "package: {name: x, version: 1, source: {path: .}, recipe: cmake}\ncuda: 12.9 13.0\narchs: 80\ndistros: el9\n"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cukiln re", ["render", "report", "release"]),
        ("cukiln build ", ["cu12.9-default-el9", "cu13.0-default-el9"]),
        ("cukiln plan cu13", ["cu13.0-default-el9"]),
        ("cukiln plan -f other.yaml cu13", ["cu13.0-default-el10"]),
        ("cukiln plan -f missing.yaml cu", []),
        ("cukiln build --backend co", ["container", "copr"]),
    ],
)
def test_completion(cukiln, tmp_path, monkeypatch, line, expected):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "matrix.yaml").write_text(MATRIX)
    (tmp_path / "other.yaml").write_text(MATRIX.replace("el9", "el10"))
    shell = {"_CUKILN_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    assert cukiln(env=shell).output.split() == [f"plain,{word}" for word in expected]

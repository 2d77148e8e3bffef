import json

import pytest

pytestmark = pytest.mark.usefixtures("own_cache")


@pytest.fixture
def render(cukiln, tmp_path):
    return lambda matrix, *more: cukiln("render", "-f", matrix, "--out", tmp_path / "out", *more)


def test_each_cell_gets_the_files_that_can_work(render, write_matrix, tmp_path):
    result = render(write_matrix(cuda=["12.9"], distros=["el9", "f43"]), "--json")
    el9, fedora = json.loads(result.stdout)["cells"]
    assert {"cutlass.spec", "Containerfile", "mock.cfg"} <= {
        path.name for path in (tmp_path / "out" / el9["id"]).iterdir()
    }
    assert "glibc 2.42" in fedora["left_out"]["mock.cfg"]
    assert not (tmp_path / "out" / fedora["id"] / "mock.cfg").exists()
    assert not (tmp_path / "matrix.lock").exists()


def test_a_compat_compiler_is_required_where_the_default_is_too_new(render, write_matrix, tmp_path):
    render(write_matrix(cuda=["12.6"], distros=["f40"]))
    spec = (tmp_path / "out/cu12.6-default-fedora-40/cutlass.spec").read_text()
    assert "BuildRequires:  gcc13-c++" in spec
    assert "g++-13" in spec


def test_one_block_can_be_overridden(render, write_matrix, tmp_path):
    (tmp_path / "mine").mkdir()
    template = tmp_path / "mine/spec.j2"
    template.write_text(
        '{% extends "cukiln/spec.j2" %}\n{% block check %}\n%check\necho {{ cell.id }}\n{% endblock %}\n'
    )
    assert render(write_matrix(templates="mine")).exit_code == 0
    spec = (tmp_path / "out/cu13.0-default-el9/cutlass.spec").read_text()
    assert "%check\necho cu13.0-default-el9\n" in spec
    assert "%install" in spec


@pytest.mark.parametrize(
    ("text", "message"), [("{{ nothing }}", "'nothing' is undefined"), ("{{ cell.__class__.__mro__ }}", "unsafe")]
)
def test_a_bad_template_is_reported_at_its_line(render, write_matrix, tmp_path, text, message):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/spec.j2").write_text(f"\n{text}\n")
    result = render(write_matrix(templates="mine"))
    assert result.exit_code == 2
    assert "mine/spec.j2:2" in result.stderr
    assert message in result.stderr


def test_a_file_of_the_users_is_never_replaced(render, write_matrix, tmp_path):
    theirs = tmp_path / "out/cu13.0-default-el9/cutlass.spec"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("mine")
    result = render(write_matrix())
    assert (result.exit_code, theirs.read_text()) == (2, "mine")
    theirs.unlink()
    assert render(write_matrix()).exit_code == render(write_matrix()).exit_code == 0

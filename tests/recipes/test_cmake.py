"""From a matrix to what the cmake recipe's builds are given."""

import json

import pytest

from cukiln import load_matrix, render_cells
from cukiln.errors import InputError
from cukiln.toolchain.environments import compiler_specs

CELL = "cu13.0-default-el9"


@pytest.fixture
def matrix(tmp_path):
    def load(package="", rest="", recipe="cmake", archs="[80, 90a]"):
        file = tmp_path / "matrix.yaml"
        head = f"package: {{name: x, version: 1, source: {{path: x.tar.gz}}, recipe: {recipe}, {package}}}"
        file.write_text(f"{head}\ncuda: 13.0\narchs: {archs}\ndistros: [el9, el10]\n{rest}")
        return load_matrix(file)

    return load


@pytest.fixture
def rendered(tmp_path):
    return lambda matrix, name, cell=CELL: render_cells(matrix, out=tmp_path / "out")[cell].files[name].decode()


def test_overrides_add_to_the_variables(matrix, rendered):
    rest = "options: {cmake: {A: ON, B: 1, GPUS: '{archs}'}}\noverrides: [{distro: el10, options: {cmake: {B: 2}}}]"
    found = [
        json.loads(rendered(matrix(rest=rest), "build.json", cell))["options"]["cmake"]
        for cell in (CELL, "cu13.0-default-el10")
    ]
    assert found == [{"A": "ON", "B": "1", "GPUS": "80;90a"}, {"A": "ON", "B": "2", "GPUS": "80;90a"}]


def test_variables_and_test_patterns_never_reach_the_spec(matrix, rendered):
    spec = rendered(matrix(rest="options: {cmake: {A: '%(evil)'}, tests: true, skip_tests: '$(evil)'}"), "x.spec")
    assert "evil" not in spec
    assert "\n%check\n" in spec


def test_a_dependency_is_named_once_for_every_back_end(matrix, rendered):
    loaded = matrix("dependencies: cuBLAS, extra_dependencies: [{conda: fmt=10, rpm: fmt-devel}]")
    assert {"libcublas-dev", "fmt=10", "cmake"} <= set(compiler_specs(loaded.package, loaded.cells[0]))
    assert {"libcublas-devel-13-0", "fmt-devel", "ninja-build"} <= set(rendered(loaded, "x.spec").split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"package": "kernels: [a]"}, ":1: package.kernels: belongs to the cutlass recipe"),
        ({"rest": "options: {profiler: false}"}, ":5: options.profiler: belongs to the cutlass recipe"),
        ({"recipe": "cutlass", "package": "targets: [a]"}, "package.targets: belongs to the cmake or"),
        ({"recipe": "cutlass", "rest": "overrides: [{options: {cmake: {A: B}}}]"}, "options.cmake: belongs to"),
        ({"package": "dependencies: [cublass]"}, "did you mean 'cublas'"),
        ({"package": "subdirectory: a/../.."}, "inside the source"),
        ({"package": "extra_dependencies: [{rpm: '%(id)'}]"}, "give a package's name"),
        ({"package": "extra_dependencies: [{conda: 'other::x'}]"}, "write name or name=version"),
        ({"rest": "options: {cmake: {-DA: B}}"}, "without -D"),
    ],
)
def test_refusals(matrix, arguments, message):
    with pytest.raises(InputError, match=message):
        matrix(**arguments)


def test_a_variable_or_arch_set_may_have_the_name_of_a_key(matrix):
    assert matrix(rest="options: {cmake: {profiler: ON}}", archs="{kernels: [80]}").cells


def test_an_own_spec_keeps_its_text_and_gets_the_matrixs_source(matrix, rendered, tmp_path):
    (tmp_path / "my.spec").write_text("Name: {{ variant.name }}\nSource: https://a/b.tgz\n%build\necho ${#x} %{?a}\n")
    spec = rendered(matrix("spec: my.spec"), "x.spec")
    assert spec.endswith("Name: x-cuda13.0\nSource0: x-1.tar.gz\n%build\necho ${#x} %{?a}\n")
    assert "%global cuda_archs 80;90a\n" in spec


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("my.spec", "Name: x\nRelease: 1%{?dist}\n", "2 variants would get the same name"),
        ("my.spec", "Name: {{ cell.__class__.__mro__ }}\n", "SecurityError"),
        ("my.spec, patches: [mock.cfg]", "", "patches keep their file names"),
        ("missing.spec", "", "is not a file"),
        ("../my.spec", "", "is outside"),
    ],
)
def test_own_spec_refusals(matrix, rendered, tmp_path, name, text, message):
    (tmp_path / "my.spec").write_text(text)
    with pytest.raises(InputError, match=message):
        rendered(matrix(f"spec: {name}", archs="{default: [80], b: [90]}"), "x.spec")

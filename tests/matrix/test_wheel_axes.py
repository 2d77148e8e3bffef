"""The `python` and `torch` axes."""

import pytest

from cukiln import load_matrix
from cukiln.ci.jobs import ci_jobs
from cukiln.errors import InputError
from cukiln.matrix.support import able_backends
from cukiln.matrix.wheel_names import local_version, wheel_name
from cukiln.recipes.python import torch_arch_list

PREFIX = "cu13.0-default-manylinux_2_28"


@pytest.fixture
def load(write_matrix):
    usual = {"package": {"recipe": "python"}, "distros": ["manylinux_2_28"], "python": ["3.12"]}
    return lambda **keys: load_matrix(write_matrix(**usual | keys))


def test_the_axes_lengthen_an_id_only_where_they_are(load, write_matrix):
    assert [cell.id for cell in load_matrix(write_matrix()).cells] == ["cu13.0-default-el9"]
    assert [cell.id for cell in load().cells] == [f"{PREFIX}-py3.12"]
    (cell,) = load(torch="2.10", python="cp310", distros="manylinux_2_28_x86_64").cells
    assert (cell.id, able_backends(cell)) == (f"{PREFIX}-py3.10-torch2.10", ["local"])


def test_selectors_take_releases_and_specifiers(load):
    matrix = load(
        python="3.9 3.10 3.12",
        torch=["2.9", "2.11"],
        exclude=[{"python": "<3.12", "torch": ">=2.10"}, {"python": "py3.9"}],
        include=[{"python": "3.13", "torch": "2.11"}],
        overrides=[{"torch": "2.9", "options": {"env": {"OLD": "1"}}}],
    )
    assert [(cell.python, cell.torch, bool(cell.options.env)) for cell in matrix.cells] == [
        ("3.10", "2.9", True),
        ("3.12", "2.9", True),
        ("3.12", "2.11", False),
        ("3.13", "2.11", False),
    ]
    assert [len(job.cells) for job in ci_jobs(matrix)] == [2, 2]


def test_each_variant_has_its_own_local_version(load):
    cells = load(torch="2.11", archs={"default": "80", "Hopper_only": "90a"}).cells
    assert list(map(local_version, cells)) == ["cu130torch2.11", "cu130torch2.11.hopper.only"]


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"python": []}, "needs releases to build for"),
        ({"python": "3.1"}, "not a CPython release"),
        ({"python": "3.12t"}, "not a CPython release"),
        ({"wheels": {"name": "foo-{os}"}}, "give a project's name"),
        ({"wheels": {"name": "foo{torch}"}}, "has no `torch` axis"),
        ({"package": {"recipe": "python", "release": "2.1"}}, "is a whole number"),
        ({"python": "3.12 3.12"}, "listed twice"),
        ({"torch": "2.11+cu130"}, "not a torch release"),
        ({"distros": "el9"}, "wheels are for manylinux"),
        ({"exclude": [{"torch": "2.11"}]}, "has no `torch` axis"),
        ({"include": [{"python": "3.x"}]}, "not a CPython release"),
        ({"options": {"static": "true"}}, "not python; remove it"),
        ({"wheels": {"build_requires": ["x @ https://example.org/x.whl"]}}, "cannot be pinned"),
        ({"package": {"recipe": "cmake"}}, "python: belongs to the python recipe"),
        ({"package": {"recipe": "cmake"}, "python": None}, "needs the python recipe"),
    ],
)
def test_what_cannot_be_built_is_refused(load, keys, problem):
    with pytest.raises(InputError, match=problem):
        load(**keys)


def test_a_python_without_the_gil_is_a_release_of_its_own(load):
    cells = load(python="3.13 cp313t 3.14t", exclude=[{"python": ">=3.14"}]).cells
    assert [cell.python for cell in cells] == ["3.13", "3.13t"]


def test_a_name_tells_the_variants_apart_where_the_version_may_not(load):
    wheels = {"name": "foo-cu{cuda_major}-torch{torch}", "local_version": False}
    cells = load(cuda="12.8 13.0", torch="2.11", wheels=wheels).cells
    assert [(wheel_name(cell), local_version(cell)) for cell in cells] == [
        ("foo-cu12-torch211", ""),
        ("foo-cu13-torch211", ""),
    ]
    assert len(load(torch="2.11 2.12", wheels={"local_version": False, "stable_abi": True}).cells) == 2


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ({"cuda": "13.0 13.1"}, "put {cuda} in wheels.name"),
        ({"archs": {"default": "80", "hopper": "90a"}}, "put {arch_set} in wheels.name"),
        ({"torch": "2.11 2.12"}, "put {torch} in wheels.name"),
        ({"archs": {"a-b": "80", "a_b": "90"}, "wheels": {}}, "rename an arch set"),
    ],
)
def test_plan_refuses_two_wheels_of_one_name(cukiln, write_matrix, keys, fix):
    usual = {"package": {"recipe": "python"}, "distros": ["manylinux_2_28"], "python": ["3.12"]}
    usual["wheels"] = {"name": "foo-cu{cuda_major}", "local_version": False}
    planned = cukiln("plan", "-f", write_matrix(**usual | keys))
    assert (planned.exit_code, f"would have one file name; {fix}" in " ".join(planned.output.split())) == (2, True)


@pytest.mark.parametrize(
    ("options", "for_torch"),
    [
        ({}, None),
        ({"env": {"TORCH_CUDA_ARCH_LIST": "{dotted_archs}"}}, None),
        ({"env": {"OWN_ARCHS": "{archs}"}}, "9.0a;10.0+PTX"),
        ({"replace_archs": True}, "9.0a;10.0+PTX"),
    ],
)
def test_an_arch_that_torch_lacks_must_reach_the_build_otherwise(cukiln, load, options, for_torch):
    matrix = load(torch="2.11", archs="90a 100f", options=options)
    planned = cukiln("plan", "-f", matrix.path)
    assert planned.exit_code == (0 if for_torch else 2)
    if for_torch:
        assert torch_arch_list(matrix.cells[0]) == for_torch
    else:
        assert "torch 2.11 does not know 100f" in planned.output

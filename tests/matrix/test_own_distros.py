import pytest

from cukiln import load_matrix, render_cells
from cukiln.errors import InputError
from cukiln.matrix.support import able_backends


def test_it_differs_from_the_known_one_only_as_the_matrix_says(write_matrix, tmp_path):
    own = {"gcc": 16, "compat_gcc": "14 15", "dist": ".site9", "renames": {"ninja-build": "ninja"}}
    path = write_matrix(
        package={"recipe": "cmake"},
        include=[{"distro": "Rocky9.site"}],
        own_distros={"el9.site": own | {"compat_package": "gcc{}-c++", "compat_cxx": "g++-{}"}},
        mock={"chroots": {"el9.site": "site-9"}},
    )
    matrix = load_matrix(path)
    known, cell = matrix.cells
    assert (known.target.gcc, cell.id, len(able_backends(cell))) == (11, "cu13.0-default-el9.site", 4)
    assert (cell.target.dist, cell.target.glibc, cell.target.cxxabi) == (".site9", "2.34", "1.3.17")
    files = render_cells(matrix, [cell.id], out=tmp_path / "out")[cell.id].files
    assert b"BuildRequires:  gcc15-c++\n" in files["cutlass.spec"] and b":  ninja\n" in files["cutlass.spec"]
    assert b"'site-9-x86_64.cfg'" in files["mock.cfg"] and b"almalinux:9" in files["Containerfile"]


def test_its_facts_decide_what_can_be_built(write_matrix):
    matrix = load_matrix(write_matrix(distros=["el9.new"], own_distros={"el9.new": {"glibc": "2.42"}}))
    assert able_backends(matrix.cells[0]) == ["local"]


@pytest.mark.parametrize(
    ("own", "says"),
    [
        ({}, "el9.site is not a known distro; describe it under own_distros"),
        ({"el9": {}}, "name your own after it, like el9.site"),
        ({"mint22.site": {}}, "unknown distro 'mint22.site'"),
        ({"el9.site": {"glibc": "2.17"}}, "the oldest is 2.28"),
        ({"el9.site": {"dist": ".%{x}"}}, "is not allowed"),
        ({"amzn-2023.site": {"compat_gcc": [13]}}, "add compat_package and compat_cxx"),
        ({"el9.site": {"cuda_releases": "new"}}, "not a version specifier"),
    ],
)
def test_bad_ones(write_matrix, own, says):
    with pytest.raises(InputError, match=says):
        load_matrix(write_matrix(distros=["el9.site"], own_distros=own))

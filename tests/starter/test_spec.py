"""Starting from a packager's own spec."""

from pathlib import Path

import pytest

from cukiln.starter.spec import spec_draft

SPEC = """\
%bcond_with cuda
%global series %(echo 12.9 | tr . -)
Name: %(echo fastfft)
Version: %{upstream}
Release: 1
Summary: Transforms
License: MIT
Source0: fft.tar.gz
BuildRequires: libunheard-devel
%if %{with cuda}
BuildRequires: cuda-nvcc-%{series} libother-devel
%else
BuildRequires: libcpu-devel
%endif
%description
%build
make NVCC=nvcc
"""


def draft_of(home: Path, spec: str, *files: str, run: bool = False):
    for name in (spec, *files):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(SPEC)
    return spec_draft(home / spec, home, run)


@pytest.mark.parametrize(
    ("spec", "files", "source"),
    [
        ("rpm/x.spec", ["rpm/Makefile", "Makefile"], "."),
        ("packaging/fedora/x.spec", ["packaging/Makefile", "CMakeLists.txt"], "."),
        ("fft/rpm/x.spec", ["fft/.git/HEAD", "fft/src/Makefile", "Makefile"], "fft"),
        ("fft/x.spec", ["fft/Makefile", "Makefile"], "fft"),
        ("SPECS/x.spec", ["SOURCES/fft.tar.gz"], "SOURCES/fft.tar.gz"),
        ("rpm/x.spec", ["rpm/Makefile"], "rpm/fft.tar.gz"),
    ],
)
def test_the_source_is_the_project_and_not_its_packaging(tmp_path, spec, files, source):
    assert draft_of(tmp_path, spec, *files).package["source"] == {"path": source}


def test_the_text_alone_names_only_what_is_surely_missing(tmp_path):
    draft = draft_of(tmp_path, "x.spec", "Makefile")
    assert "BuildRequires: libunheard-devel;" in draft.text()
    options = draft.matrix(tmp_path / "matrix.yaml").cells[0].options
    assert (options.rpm_with, options.rpm_define, options.replace_archs) == (("cuda",), {"upstream": "0.1.0"}, True)


@pytest.mark.e2e
def test_rpm_expands_the_spec(tmp_path):
    draft = draft_of(tmp_path, "x.spec", "Makefile", run=True)
    assert (draft.package["name"], draft.cuda) == ("fastfft", ["12.9"])
    assert "BuildRequires: libother-devel, libunheard-devel;" in draft.text()

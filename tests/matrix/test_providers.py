"""From an error to the package that has what it misses."""

import pytest

from cukiln.logs.missing import missing_thing
from cukiln.matrix.load import load_matrix
from cukiln.matrix.providers import provider_of, providers


@pytest.mark.parametrize(
    ("error", "conda"),
    [
        ("a.cu:1:10: fatal error: cublas_v2.h: No such file or directory", "libcublas-dev"),
        ("a.cc:1:10: fatal error: 'boost/asio.hpp' file not found", "libboost-devel"),
        ('a.cu(1): catastrophic error: cannot open source file "mpi.h"', "openmpi=4.1"),
        ("/usr/bin/ld: cannot find -lpng: No such file or directory", "libpng"),
        ("/usr/bin/ld: cannot find -lcufft_static", "libcufft-static"),
        ("Could NOT find GSL (missing: GSL_INCLUDE_DIR)", "gsl"),
        ('Could not find a package configuration file provided by "Eigen3" with any', "eigen"),
        ('Target "tiny" links to: CUDA::curand but the target was not found.', "libcurand-dev"),
        ("CUDA_cusparse_LIBRARY (ADVANCED)", "libcusparse-dev"),
        ("Package 'libzstd', required by 'virtual:world', not found", "zstd"),
        ('meson.build:3:0: ERROR: Dependency "libcurl" not found, tried pkgconfig', "libcurl"),
        ("/bin/sh: line 1: xxd: command not found", "vim"),
        ("make[1]: bison: No such file or directory", "bison"),
        ("/usr/bin/env: 'perl': No such file or directory", "perl"),
    ],
)
def test_the_provider_of_what_an_error_misses(error, conda):
    assert provider_of(*missing_thing(error)).conda == conda


def test_what_is_not_known_has_no_provider():
    assert missing_thing("cp: cannot stat 'a.h': No such file or directory") is None
    assert provider_of("header", "tiny/zlib.h") is None
    assert provider_of("library", "cusparseLt") is None


def test_a_matrix_takes_every_provider(write_matrix):
    known = [one.known for one in providers() if one.known not in (None, "mpich")]  # a matrix takes one MPI
    extra = [{"conda": one.conda, "rpm": one.rpm, "deb": one.deb} for one in providers() if not one.known]
    package = load_matrix(write_matrix(package={"dependencies": known, "extra_dependencies": extra})).package
    assert len(package.dependencies) + len(package.extra_dependencies) == len(providers()) - 1

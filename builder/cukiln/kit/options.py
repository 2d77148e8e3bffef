"""The `options` of build.json. A recipe finds the common keys and its own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict


class Rule(TypedDict, total=False):
    """An entry of the matrix's `package.files`."""

    match: Sequence[str]
    exclude: bool
    move: str
    mode: int
    mark: str  # "doc" or "config"
    package: str
    optional: bool


class Packaging(TypedDict, total=False):
    """How the installed files become packages."""

    stem: str  # the matrix's package.name
    format: str  # "rpm", "deb" or "wheel"
    rules: Sequence[Rule]
    conflicts: Sequence[str]  # the packages that the matrix conflicts with, or obsoletes
    header_packages: Mapping[str, Sequence[str]]  # conda-forge's package -> the distro's for its headers
    names_requires: bool  # the packager lists -devel's requirements, which may provide any header
    carry: Sequence[str]  # globs of the libraries to bundle
    never_carried: Sequence[str]  # globs of the libraries that every distro has
    renamed_libraries: Mapping[str, str]  # conda-forge's soname -> the distro's
    mpi_libdir: str | None  # where the distro keeps MPI, if the loader does not look there


class Options(TypedDict, total=False):
    # Every recipe
    cudart: str  # "static" or "shared"
    debuginfo: bool
    static: bool
    nvcc_flags: Sequence[str]
    keep_native: bool  # whether -march=native stays on the command line
    sonames: Sequence[str]
    export_signs: Mapping[str, str]  # package -> a pattern that shows that a CMake or pkg-config file needs it
    sources: Sequence[Mapping[str, Any]]  # the fields of each `sources.Further`
    absent: Mapping[str, str]  # the submodules that were left out, with their commits
    waivers: Sequence[Mapping[str, str]]
    packaging: Packaging

    # The recipes that run a project's own build system
    subdirectory: str
    targets: Sequence[str]
    tests: bool
    env: Mapping[str, str]
    install: Mapping[Any, Sequence[str]]  # globs, by the place that they are installed to
    own_archs: bool  # the matrix passes the archs to the project, so the project's own flags are kept
    replace_archs: bool
    own_spec: bool  # a packager's own spec runs the build
    link_libraries: Sequence[str]
    include_headers: Sequence[str]

    # cmake, make and meson
    cmake: Mapping[str, str]
    skip_tests: str | None
    make: dict[str, str]
    configure: Sequence[str]
    meson: Mapping[str, str]

    # cutlass
    kernels: Sequence[str]
    ignore_kernels: Sequence[str]
    operations: Sequence[str]
    reference: bool
    profiler: bool
    checker: bool

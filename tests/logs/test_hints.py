"""A hint fits the log's build system, names the release that is to blame, and repeats the log's advice."""

import re

import pytest

from cukiln.kit.recipes.cutlass.compiles import _blame
from cukiln.logs.advice import all_advice, find_advice
from cukiln.logs.hints import Hints
from cukiln.logs.rules import load_rules

NO_HEADER = "a.c:1:10: fatal error: zlib.h: No such file or directory"
OLD_GCC = "host_config.h:1:2: error: #error -- unsupported GNU version! gcc versions later than 13 are not supported!"
CLOCK_RATE = 'a.cu(1): error: class "cudaDeviceProp" has no member "clockRate"'


@pytest.fixture
def hint(read):
    return lambda log: read(f"{log}\n".encode(), failed=True).cause.hint or ""


@pytest.mark.parametrize(
    ("opening", "words"),
    [
        ("Executing(%build): /bin/sh", "BuildRequires"),
        ("Executing(%build): /bin/sh\n+ python3 /build/SOURCES/kit.pyz build", "`package.dependencies`"),
        ("dpkg-buildpackage: info: source package tiny", "Build-Depends"),
        ("BUILD START: ['tiny']", "the recipe's requirements"),
        ("Running phase: buildPhase", "buildInputs"),
        ("STEP 2/3: RUN make", "Dockerfile"),
        ("cc -c a.c", "zlib1g-dev (Debian, Ubuntu) or zlib-devel"),
    ],
)
def test_the_build_system_words_the_hint(hint, opening, words):
    found = hint(f"{opening}\n{NO_HEADER}")
    assert words in found
    assert ("BuildRequires" in found) == (words == "BuildRequires")


def test_our_own_builds_are_never_told_of_buildrequires():
    hints = Hints({"cukiln", "rpm", "cmake"}, {})
    assert not [rule.kind for rule in load_rules().rules if "BuildRequires" in (hints.hint(rule, "", None) or "")]


def test_a_cell_is_one_of_our_own_builds(write, read, result_json, cukiln, tmp_path):
    write(result_json(status="failed"), "result.json")
    write(f"Executing(%build): /bin/sh\n{NO_HEADER}\n")
    assert "matrix.yaml" in cukiln("logs", tmp_path).stdout


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (CLOCK_RATE, "CUDA 13.0 removed clockRate. Ask cudaDeviceGetAttribute for cudaDevAttrClockRate."),
        ("a.cc:1:1: error: 'cudaThreadSynchronize' was not declared", "CUDA 13.0 removed cudaThreadSynchronize"),
        ("a.cu(1): error: texture is not a template", "CUDA 12.0 removed texture"),
        ('a.cu(1): error: identifier "cudaBindTexture2D" is undefined', "CUDA 12.0 removed cudaBindTexture2D"),
        ("a.cu:1:1: fatal error: nvToolsExt.h: No such file or directory", "CUDA 12.9 removed nvToolsExt.h"),
        ('a.cu(1): error: namespace "cub" has no member "Max"', "CCCL 3.0 (CUDA 13.0) removed Max"),
        ("a.cc:1:1: error: 'identity' is not a member of 'thrust'", "CCCL 3.0 (CUDA 13.0) removed identity"),
        ("a.cc:1:1: fatal error: thrust/sort.h: No such file or directory", "CUDA 13.0 moved thrust/sort.h"),
        ("a.cc:1:1: error: too few arguments to function 'cuCtxCreate_v4'", "CUDA 13.0 changed cuCtxCreate_v4"),
        ("a.cc:1:1: error: could not convert 'int' to 'cudaMemLocation'", "that take cudaMemLocation"),
        ("nvcc fatal   : Unsupported gpu architecture 'compute_70'", "CUDA 13.0 removed sm_70"),
        ("nvcc fatal   : Unsupported gpu architecture 'compute_30'", "CUDA 11.0 removed sm_30"),
        ("nvcc fatal   : Unsupported gpu architecture 'compute_120'", "CUDA 12.8 added sm_120"),
        ("nvcc fatal   : Unsupported gpu architecture 'compute_86'", "CUDA 11.1 added sm_86"),
    ],
)
def test_the_release_is_named(hint, error, words):
    assert words in hint(error)


@pytest.mark.parametrize(
    "log",
    [
        f"-- The CUDA compiler identification is NVIDIA 12.4.131\n{CLOCK_RATE}",
        'a.cu(1): error: class "Timer" has no member "clockRate"',
        "a.o: undefined reference to `cudaThreadSynchronize'",
        'a.cu(1): error: class "cub::WarpReduce<int>" has no member "Sum"',
    ],
)
def test_no_release_is_blamed_wrongly(hint, log):
    assert "removed" not in hint(log)


@pytest.mark.parametrize(
    ("log", "advice"),
    [
        ("a.c:1:1: error: 'tile' undeclared; did you mean 'tiles'? [-Wx]", None),
        (
            "CMake Error at a.cmake:1 (message):\n  No tiles.\n  Please set TILE_DIR to the\n  directory of tile.h.",
            "Please set TILE_DIR to the directory of tile.h.",
        ),
        ("error: no lock file\n\nhint: run `tiny lock` first", "run `tiny lock` first"),
        ("error: no lock file\nhint: See above for details.", None),
        (f"{NO_HEADER}\nb.c:1:1: warning: odd; did you mean 'x'?", None),
    ],
)
def test_the_logs_own_advice_is_quoted_unless_it_is_the_message(hint, log, advice):
    found = hint(log)
    assert found.startswith(f'The log says: "{advice}"') if advice else "The log says" not in found


@pytest.mark.parametrize("place", ["generated/gemm_a.cu(7)", "include/cutlass/gemm.h(7)"])
def test_nobody_is_told_to_edit_a_generated_kernel(read, place):
    log = f"FAILED: CUDA sm_80 batch-1.cu\n[sm_80] {place}: error: static assertion failed\n"
    blamed = read(f"{log}error: {_blame(['gemm_a'], cut_short=False)}\n".encode(), failed=True)
    assert blamed.cause.line == 2
    assert "ignore_kernels" in blamed.cause.hint
    assert read(log.encode(), failed=True).cause.hint is None


@pytest.mark.parametrize("advice", all_advice(), ids=lambda advice: advice.example[-40:])
def test_each_known_error_gets_its_own_advice(advice):
    lines = [line.strip() for line in advice.example.splitlines()]
    systems = set(advice.under[:1])
    found = [find_advice(line, " ".join(lines[at:]), "\n".join(lines), systems) for at, line in enumerate(lines)]
    own = next(one for one in found if one and one.advice is advice)
    for hint in (advice.hint, *advice.hints.values()):
        assert hint.endswith(".")  # YAML cuts unquoted text at " #"
        assert not re.search(r"(?<![%$])\{\w+\}", Hints(systems, {}).worded(hint, own.values))


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ("nvcc fatal   : Unsupported gpu architecture 'compute90'", "Write compute_90."),
        ("nvcc fatal   : Value 'sm_8.6' is not defined for option 'gpu-architecture'", "Write sm_86."),
        (f"[ 5%] Building NVCC (Device) object a_generated_a.cu.o\n{OLD_GCC}", "GCC 13 or older"),
        (f"[ 5%] Building NVCC (Device) object a_generated_a.cu.o\n{OLD_GCC}", " CUDA_HOST_COMPILER"),
        (f"[ 5%] Building CUDA object CMakeFiles/a.dir/a.cu.o\n{OLD_GCC}", "CMAKE_CUDA_HOST_COMPILER"),
        ("C:\\a.cpp(1): fatal error C1083: Cannot open include file: 'map': No such file or directory", "vcvars"),
        (
            "Using cached tiny-1.2.tar.gz (9 kB)\n  error: subprocess-exited-with-error\n  KeyError: 'a'",
            "of tiny-1.2, which pip",
        ),
        ("/usr/lib/gcc/x86_64-linux-gnu/ld: cannot find -lpng", "png comes with libpng-dev."),
        (
            "/usr/bin/ld\xa0: ne peut pas trouver -lpng\xa0: Aucun fichier ou dossier de ce nom",
            "png comes with libpng-dev",
        ),
        ("/usr/bin/ld: -lpng kann nicht gefunden werden", "png comes with libpng-dev"),
        ("a.c:(.text+0x5) : référence indéfinie vers « sqrt »", "sqrt is in libm"),
        ("a.c:(.text+0x5): referencia a `cudaMalloc' sin definir", "cudaMalloc is in the CUDA runtime"),
        ('a.obj : error LNK2019: symbole externe non résolu "public: void __cdecl Tile::fill(void)"', "Tile::fill is"),
        (
            "Using cached tiny_x-1.2.tar.gz\nUsing cached a-1.whl\nBuilding wheel for tiny-x (setup.py)\n"
            "  error: subprocess-exited-with-error\n  KeyError: 'a'",
            "of tiny_x-1.2, which pip",
        ),
        ("/usr/bin/ld: no se puede encontrar -lpng", "png comes with libpng-dev"),
        ("checking for deflate in -lz... no\nconfigure: error: a compressor is required", "z comes with zlib1g-dev"),
        ("a.c:1:10: schwerwiegender Fehler: zlib.h: Datei oder Verzeichnis nicht gefunden", "zlib1g-dev"),
        ("a.c:1:1: error: unknown type name 'uint8_t'", "uint8_t is in <cstdint> (in C, <stdint.h>)."),
        (
            "a.cc:1:1: error: \xe2\x80\x98sort\xe2\x80\x99 is not a member of \xe2\x80\x98std\xe2\x80\x99",
            "<algorithm>.",
        ),
        ("C:\\a.cpp(3): error C2039: 'vector': is not a member of 'std'", "std::vector is in <vector>."),
        ('a.cu(3): error: namespace "thrust" has no member "device"', "<thrust/execution_policy.h>"),
        ('a.cu(3): error: namespace "thrust" has no member "frob"', "another release"),
        (
            'Step #3 - "compile": meson.build:1:0: ERROR: Unknown options: "tiny"\n'
            'ERROR: build step 3 "builder" failed: step exited with non-zero status: 1',
            "no option tiny",
        ),
        ("Executing(%build): /bin/sh\nPackage 'tiny', required by 'virtual:world', not found", "pkgconfig(tiny)"),
        (
            'CMake Error at a:1 (find_package):\n  Could not find a package configuration file provided by\n  "glog"',
            "glog-devel",
        ),
    ],
)
def test_the_hint_is_about_this_platform(hint, log, words):
    assert words in hint(log)


@pytest.mark.parametrize(
    "log",
    [
        "a.c:1:1: error: expected ';' before 'tile'",
        "ValueError: unknown kernel family",
        "the tiles cannot be joined",
        "Get:1 Ubuntu focal InRelease\nerror: WORKSPACE.bazel: No such file or directory",
        "error[E0277]: the trait bound is not satisfied\n  = help: the following other types implement trait `A`:",
        "Using cached a-1.tar.gz\nBuilding wheel for b (setup.py)\nerror: subprocess-exited-with-error\nKeyError: 1",
        "E   ImportError: cannot import name 'tile'\n___ test_b.py ___\nHint: make sure your tests have names.",
        "C:\\a.cpp(1): fatal error C1083: Cannot open include file: 'zlib.h': No such file or directory",
    ],
)
def test_with_nothing_to_add_there_is_no_hint(hint, log):
    assert not hint(log)

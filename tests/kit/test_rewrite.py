"""How a cell changes a compiler's command: archs, `native`, and the flags of the make and meson recipes."""

import shlex

import pytest

from cukiln.kit.compiler.command import Command
from cukiln.kit.compiler.rewrite import rewrite
from cukiln.kit.compiler.settings import Settings

CELL = " ".join(f"-gencode=arch=compute_{code[-2:]},code={code}" for code in ("sm_80", "sm_86", "compute_86"))
PLAIN = Settings(["86", "80-real"])
REPLACING = PLAIN._replace(replace_archs=True)
COMPLETING = PLAIN._replace(
    compilers={"gcc": "/real/gcc", "g++": "/real/g++"}, host=["-Wp,-DH"], link=["-Wl,-z,now"], libraries=["-L/libs"]
)


def rewritten(line, settings, **environ):
    program, *words = shlex.split(line)
    return " ".join(rewrite(Command(program, words, environ), settings)[0].words)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("-c", f"{CELL} -c"),
        ("-c -arch sm_35 -code=sm_35 --generate-code arch=compute_52,code=sm_52", f"{CELL} -c"),
        ("-c -arch=native -Xptxas -arch=sm_50 -Xcompiler -E", f"{CELL} -c -Xptxas -arch=sm_50 -Xcompiler -E"),
        ("-c -gencode arch=compute_75,code=sm_75 -gencode arch=compute_90a,code=sm_90a", f"{CELL} -c"),
        ("-c -gencode arch=compute_75,code=compute_75 -gencode arch=compute_90a,code=sm_90a", f"{CELL} -c"),
        ("-ptx -arch=compute_50", "-arch=compute_80 -ptx"),
        ("-M", "-arch=compute_80 -M"),
        ("-dc -dlto", "-gencode=arch=compute_80,code=lto_80 -gencode=arch=compute_86,code=lto_86 -dc"),
        ("-c -arch=sm_90a", None),
        ("-c -gencode arch=compute_90a,code=sm_90a -gencode arch=compute_100,code=sm_100f", None),
        ("-cubin -arch=sm_86", None),
        ("-dc -gencode arch=compute_80,code=lto_80", None),
    ],
)
def test_the_cells_archs_replace_all_but_special_ones(given, expected):
    assert rewritten(f"nvcc {given} a.cu", REPLACING) == f"{expected or given} a.cu"


def test_archs_in_nvccs_variables_are_replaced_too():
    assert rewritten("nvcc -c a.cu", REPLACING, NVCC_APPEND_FLAGS="-arch=sm_75 -O2") == f"{CELL} -c a.cu -O2"


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ("gcc -march=x86-64-v2 -march=native -c", "-march=x86-64-v2 -mtune=generic -c"),
        ("gcc @outer -c", "-O1 -mtune=generic -c"),
        ("nvcc -Xcompiler=-O2,-mtune=native", "-Xcompiler=-O2,-mtune=generic"),
        ("nvcc --compiler-options \"'-march=native'\"", "-Xcompiler=-mtune=generic"),
        ("nvcc -Xcompiler @outer", "-Xcompiler=-O1,-mtune=generic"),
        ("nvcc -optf inner", "-O1 -mtune=generic"),
        ("nvcc -c --gpu-architecture native", f"{CELL} -c"),
        ("nvcc -ptx -arch=native", "-arch=compute_80 -ptx"),
        ("gcc -DFLAGS=-march=native -D X=-march=native native.c @plain @absent", None),
        ("nvcc -arch sm_75 -o -march=native", None),
    ],
)
def test_native_is_replaced_in_flags_alone(given, used, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"outer": "@inner", "inner": '-O1\n"-march=native"', "plain": "-O1"}.items():
        (tmp_path / name).write_text(text)
    assert rewritten(f"{given} a.c", PLAIN) == f"{used or given.partition(' ')[2]} a.c"


def test_a_cell_can_keep_native():
    assert rewritten("gcc -march=native a.c", PLAIN._replace(keep_native=True)) == "-march=native a.c"


def test_a_project_that_was_told_keeps_its_archs_and_its_own_choices():
    words = "-ccbin mpicxx -arch=sm_86 -cudart shared a.o"
    assert rewritten(f"nvcc {words}", COMPLETING) == f"-Xcompiler=-DH -Xlinker=-z,now {words} -L/libs"


def test_any_plain_gcc_means_the_cells():
    assert (
        rewritten("nvcc -ccbin /usr/bin/gcc -c a.cu", COMPLETING) == f"-Xcompiler=-DH {CELL} -ccbin=/real/g++ -c a.cu"
    )


@pytest.mark.parametrize(
    ("given", "links"),
    [("a.o -o a", True), ("-include a.h a.o", True), ("-c a.c", False), ("-v", False), ("-x c++-header a", False)],
)
def test_only_a_link_gets_the_linkers_flags(given, links):
    assert ("-Wl,-z,now" in rewritten(f"gcc {given}", COMPLETING)) is links


@pytest.mark.parametrize(("given", "gets"), [("-shared a.o", True), ("-static a.o", False), ("-shared -c a.c", False)])
def test_a_shared_library_gets_libm(given, gets):
    assert (",-lm," in rewritten(f"gcc {given}", COMPLETING)) is gets


def test_the_stand_in_toolkit_reaches_no_compiler(tmp_path):
    (tmp_path / "shown").mkdir()
    (tmp_path / "shown/include").symlink_to("/real/include")
    settings = PLAIN._replace(stand_in=f"{tmp_path}/shown")
    assert rewritten(f"gcc -I{tmp_path}/shown/include/cccl -c a.c", settings) == "-I /real/include/cccl -c a.c"


@pytest.mark.parametrize(
    ("line", "added"),
    [
        ("g++ -c a.cc", " -include cstdint"),
        ("gcc -x c++ -c a.c", " -include cstdint"),
        ("nvcc -c a.cpp", " -include cstdint"),
        ("nvcc -c a.cu", " -include cstdint -include thrust/sort.h"),
        ("gcc -c a.c", ""),
        ("gcc a.c b.cc", ""),
        ("g++ a.o", ""),
    ],
)
def test_headers_are_included_where_they_compile(line, added):
    assert rewritten(line, Settings(headers=["cstdint", "thrust/sort.h"])) == line.partition(" ")[2] + added

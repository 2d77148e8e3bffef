"""The parser of compiler command lines. tests/e2e/engine holds it against the real nvcc."""

import os

import pytest

from cukiln.kit.compiler.command import Command, Mode, is_gcc
from cukiln.kit.compiler.options import Role


def parsed(line, **environ):
    program, *words = line.split()
    return Command(program, words, environ)


@pytest.mark.parametrize(
    ("line", "mode", "sources", "output"),
    [
        ("g++ -include config.h -shared k.o -o libk.so", Mode.LINK, [], "libk.so"),
        ("gcc -imacros a.c -MF b.c -MT c.c -o d.c -Xlinker -c -T e.c f.o", Mode.LINK, [], "d.c"),
        ("gcc -shared -Wl,--whole-archive,liba.a -oliba.so", Mode.LINK, [], "liba.so"),
        ("gcc -c dir/a.S", Mode.OBJECT, ["dir/a.S"], "a.o"),
        ("gcc -xc -c a.txt -x none b.txt --output=a.o", Mode.OBJECT, ["a.txt"], "a.o"),
        ("gcc -c -E a.c", Mode.TEXT, ["a.c"], None),
        ("g++ -c a.hpp -o a.gch", Mode.PRECOMPILED_HEADER, ["a.hpp"], "a.gch"),
        ("g++ -x c++-header a", Mode.PRECOMPILED_HEADER, ["a"], None),
        ("gcc -v", Mode.QUERY, [], None),
        ("gcc -print-file-name=libm.so a.c", Mode.QUERY, ["a.c"], None),
        ("nvcc -Xcompiler -E -Xptxas -o -dc a.cu -odir out", Mode.OBJECT, ["a.cu"], "out/a.o"),
        ("nvcc a.txt --x=cu --ptx --output-file a.ptx", Mode.PTX, ["a.txt"], "a.ptx"),
        ("nvcc -dlink -cubin a.o -o=b", Mode.DEVICE_LINK, [], "b"),
        ("nvcc -lib a.cu", Mode.ARCHIVE, ["a.cu"], None),
        ("nvcc -lineinfo -link a.cu -llib", Mode.LINK, ["a.cu"], None),
        ("nvcc --dryrun -c a.cu -o a.o", Mode.QUERY, ["a.cu"], "a.o"),
    ],
)
def test_mode_sources_and_output(line, mode, sources, output):
    command = parsed(line)
    assert (command.mode, [source.path for source in command.sources], command.output) == (mode, sources, output)


@pytest.mark.parametrize(
    ("line", "role"),
    [
        ("gcc -fprofile-use=x", Role.UNCACHEABLE),
        ("gcc -fprofile-prefix-map=a=b", Role.PREFIX_MAP),
        ("gcc -fno-plt", Role.PLAIN),
        ("gcc -Wp,-D_FORTIFY_SOURCE=2", Role.MACRO),
        ("gcc -Wp,-MD,a.d", Role.UNCACHEABLE),
        ("gcc -Wa,-ahl=a.lst", Role.UNCACHEABLE),
        ("gcc --brand-new", Role.UNKNOWN),
        ("gcc -o", Role.UNKNOWN),
        ("gcc @absent", Role.UNKNOWN),
        ("nvcc -t4", Role.SCHEDULING),
        ("nvcc -march=native", Role.UNKNOWN),
        ("nvcc -isystem=x", Role.INCLUDE_DIRECTORY),
    ],
)
def test_the_longest_name_decides_the_role(line, role):
    assert [argument.role for argument in parsed(line).arguments] == [role]


def test_response_files_and_variables_are_read_in_nvccs_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "outer").write_text('-MT "two words"\r\n--options-file=inner')
    (tmp_path / "inner").write_text(r"""-DB='b' -DC=\"c\" -DD=\\\"d\\\" -DE=e\ e""")
    command = parsed("nvcc -optf outer -DF", NVCC_PREPEND_FLAGS='-DA="a a"', NVCC_APPEND_FLAGS="-DG")
    assert command.values("-D") == ['A="a a"', "B='b'", "C=c", r"D=\"d\"", "E=e e", "F", "G"]
    assert command.value("-MT") == "two words"
    assert command.with_arguments(command.arguments) is command
    edited = command.with_arguments(command.arguments[:2])
    assert (edited.words, edited.variables) == (['-DA="a a"', "-MT", "two words"], {})
    assert command.extended(["-c"]).words == ["-c", "-optf", "outer", "-DF"]


def test_gccs_response_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flags").write_text(r"""'-DA=a "a"' "-DB=\"b\"" -DC=c\ c""")
    (tmp_path / "loop").write_text("@loop")
    os.mkfifo(tmp_path / "pipe")
    command = parsed("gcc @flags @loop @pipe", NVCC_APPEND_FLAGS="-DG")
    assert command.values("-D") == ['A=a "a"', 'B="b"', "C=c c"]
    assert [argument.name for argument in command.of_role(Role.UNKNOWN)] == ["@loop", "@pipe"]


def test_what_nvcc_passes_on_is_read_as_gccs():
    command = Command("nvcc", ["-Xcompiler", "-include,a.h,'-O1' -Wl\\,-z", "-fPIC", "-O3"])
    assert command.host.words == ["-include", "a.h", "-O1", "-Wl,-z", "-fPIC"]


def test_the_names_of_gcc():
    names = [
        "cc",
        "/usr/bin/g++-13",
        "x86_64-conda_cos6-linux-gnu-c++",
        "gcc-ar",
        "mpicc",
        "nvcc",
        "clang++",
        "c++filt",
    ]
    assert list(filter(is_gcc, names)) == names[:3]

"""A log reads the same whatever a wrapper put before its lines, between them or into them."""

import textwrap

import pytest

LOG = """\
-- The CXX compiler identification is GNU 13.2.0
Scanning the sources of tiny
fatal: this tree has no tags
-- Build files have been written to: /b
[ 50%] Building CUDA object a.cu.o
src/a.cu(7): error: identifier "tile" is undefined
1 error detected in the compilation of "src/a.cu".
make: *** [Makefile:2: all] Error 1
"""
ERROR = 'src/a.cu(7): error: identifier "tile" is undefined'


@pytest.mark.parametrize(
    "prefix",
    [
        "Mar  9 11:02:4{n} ",
        "3/9/2026 1:02:4{n} PM ",
        "[Mon 9 März 2026 11:02:4{n} +0100] ",
        "Mar  9 11:02:4{n} builder unit[81]: ",
        "2026-03-09 11:02:4{n},123 - builder - INFO - ",
        "linux (12.9)\tRun make\t2026-03-09T11:02:4{n}.1Z ",
        "#7 {n}.25 ",
        "tiny-1.0> ",
        "builder_1  | ",
        "[build] ",
        "  2>",
        "| ",
        "DEBUG util.py:44{n}:  ",
        'Step #0 - "build": ',
        "      ",
    ],
)
def test_a_prefix_is_learnt(read, prefix):
    analysis = read("".join(prefix.format(n=n) + line for n, line in enumerate(LOG.splitlines(True))).encode())
    assert (analysis.cause.line, analysis.cause.text, analysis.cause.source) == (6, ERROR, "src/a.cu:7")


def test_a_prefix_on_part_of_a_large_log(read):
    wrapped = "".join(f"remote: {line}" for line in LOG.splitlines(True))
    assert read("fetching an object\n" * 60_000 + wrapped).cause.text == ERROR


def test_a_learnt_date_gives_the_times(read):
    lines = ["Executing(%prep): sh", "+ tar x", "Executing(%build): sh", "Wrote: /a-1.noarch.rpm"]
    summary = read("".join(f"Mar 09 11:0{n}:00 {line}\n" for n, line in enumerate(lines))).summary
    assert summary.phases == {"prep": 120, "build": 60}


def test_a_tools_own_label_stays_its_own(read):
    log = "INFO: mock starts\nINFO: calling hooks\nINFO: enabled cache\nINFO: Done(a.src.rpm) Config(a)\n"
    assert read(log).summary.result == "ok"


def test_interleaved_jobs_are_told_apart(read):
    noise = "".join(f"zlib> checking for h{n}... yes\n" for n in range(30))
    cause = read(
        f"docs> a.h:1:1: error: bad link\ntiny> starting\ntiny> sh: bison: command not found\n{noise}"
        "zlib> config.status: creating Makefile\n"
        "error: builder for '/nix/store/abc-tiny-1.0.drv' failed with exit code 127\n"
    ).cause
    assert cause.line == 3
    assert [number for number, _ in cause.context] == [2, 3]


def test_the_first_of_many_failed_jobs(read):
    log = "".join(f"job{n}> start{n}\njob{n}> a.c:1:1: error: no\njob{n}> make: *** [a] Error 1\n" for n in range(30))
    assert read(log).cause.line == 2


PROSE = [
    "copying the sources of the package into the directory in which the build is going to take place",
    "writing a manifest of everything that was copied there, so that it can be removed afterwards too",
    "looking for the compilers that the toolkit supports on this machine and on the machines like it",
    "generating the bindings for each of the modules that the project's configuration file mentions",
    "reading the options that were given on the command line, and those in the environment as well",
]
LONG_ERROR = "/home/builder/projects/tiny/src/kernels/attention/forward.cu(7): error: class has no member named tile"


def hard(line):
    return [line[at : at + 40] for at in range(0, len(line), 40)]


def between_words(line):
    return textwrap.wrap(line, 72, initial_indent=" " * 6, subsequent_indent=" " * 6, break_long_words=False)


@pytest.mark.parametrize("wrap", [hard, between_words])
def test_wrapped_lines_are_joined(read, wrap):
    lines = [part for line in [*PROSE, LONG_ERROR, "make: *** [a] Error 1"] for part in wrap(line)]
    cause = read("\n".join(lines).encode()).cause
    assert cause.text == LONG_ERROR
    assert "error:" in lines[cause.line - 1]


def test_a_table_is_not_joined(read):
    rows = "".join(f"{name:30}{'1.0':>10}\n" for name in ["zlib", "make", "ninja", "cmake", "bison", "flex"])
    assert read(rows + "sh: bison: command not found\n").cause.text == "sh: bison: command not found"


def test_powershells_error_record_is_no_command(read):
    cause = read(
        f"""
        nvcc : {ERROR}
        At line:1 char:1
        + nvcc a.cu 2>&1 > log.txt
        + ~~~~~~~~~~~~~~~~~~~~~~~~
            + CategoryInfo          : NotSpecified: (src/a.cu(7):String) [], RemoteException
            + FullyQualifiedErrorId : NativeCommandError

        1 error detected in the compilation of "a.cu".
        """
    ).cause
    assert (cause.line, cause.text) == (1, ERROR)


def test_a_narrow_powershell_wraps_only_stderr(read):
    stdout = [f"Collecting package-{'x' * n} (from -r requirements.txt (line {n}))" for n in range(60)]
    stderr = [
        *(".\\env\\Scripts\\pip.exe : ", "ERROR: Could not find a ", "version that satisfies ", "the requirement tiny"),
        *("At line:1 char:1", "+ pip install tiny", "+ ~~~~~~~~~~~~~~~~"),
        *("    + CategoryInfo        ", "      : NotSpecified: [], ", "    RemoteException"),
        *("    + FullyQualifiedError ", "   Id : NativeCommandErr  ", "  or", " "),
        *("ERROR: No matching ", "distribution found for ", "tiny"),
    ]
    cause = read("\n".join([*stdout, *stderr]).encode(), failed=True).cause
    assert cause.text == "ERROR: Could not find a version that satisfies the requirement tiny"

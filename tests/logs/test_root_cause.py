import pytest

BAD_EXIT = "error: Bad exit status from /var/tmp/rpm-tmp.a (%build)"
ERROR = "a.c:1:9: error: 'x' undeclared"
MAKE = "make: *** [Makefile:2: all] Error 1"
STEP_FAILED = "##[error]Process completed with exit code 1."
FILLER = "\n".join(["copying a file"] * 50)

# In each log, > marks the cause.
FAILED = {
    "first of several": f">{ERROR}\nb.c:2:1: error: other\n{MAKE}",
    "an earlier command's error": f"+ gcc a.c\n{ERROR}\n+ cp a b\n>cp: cannot stat 'a': No such file\n{BAD_EXIT}",
    "a dump of the log": (
        f"+ ./configure\n>configure: error: no zlib\n+ cat config.log\nconftest.c:1:1: error: x\n{BAD_EXIT}"
    ),
    "a job that did not fail": f"doc.h:1:1: error: bad link\nFAILED: a.o\n>{ERROR}\nninja: build stopped: failed.",
    "a passing test's error": f"{ERROR}\nPASS: one\n>FAIL: two\n{MAKE}",
    "the first failed suite": ">--- FAIL: TestA\nFAIL\tpkg\nBUILD SUCCESSFUL\n--- FAIL: TestB\nFAIL\tother",
    "a silent command": f"+ ls a\nls: a: No such file or directory\n>+ grep -q x b\n{BAD_EXIT}",
    "a silent comparison": f"+ cd a\n>+ '[' 1.1 = 1.2 ']'\n{BAD_EXIT}",
    "a count of errors": f">de.po:5: the entries end differently\nmsgfmt: found 1 fatal error\n{MAKE}",
    "a deferred exit": f"+ make\n>{ERROR}\n{MAKE}\n+ rm -r tmp\n+ exit 1\n{BAD_EXIT}",
    "a parallel success": f">{ERROR}\n-- Build files have been written to: /dep\n{MAKE}",
    "the line just above make's": f"doc.h:1:1: error: bad link\n{FILLER}\n>sh: bison: command not found\n{MAKE}",
    "the disk before its effects": f"{ERROR}\n>as: a.o: No space left on device\n{MAKE}",
    "%doc after %files": (
        ">error: File not found: /a\nExecuting(%doc): sh\n+ cp a b\ncp: cannot stat 'a'\nRPM build errors:"
    ),
    "streams out of order": (
        f"+ cd x\n>sh: cd: x: No such file or directory\n{BAD_EXIT}\nExecuting(%prep): sh\nRPM build errors:"
    ),
    "rpmbuild's heading first": f"RPM build errors:\n+ cd x\n>sh: cd: x: No such file or directory\n{BAD_EXIT}",
    "make's other jobs": (
        f">{ERROR}\n{MAKE}\nmake: *** Waiting for unfinished jobs\n+ ls a\nls: a: No such file or directory"
    ),
    "the first of a pipe": (
        f">xz: a.xz: No such file or directory\ntar: This does not look like a tar archive\n{BAD_EXIT}"
    ),
    "a long stack trace": ">TypeError: no\n" + "    expected: 2\n" * 30 + BAD_EXIT,
    "dnf over rpmbuild": "error: Failed build dependencies:\n  a is needed by b\n>No match for argument: a",
    "a dnf conflict": (
        "Error: \n Problem: conflicting requests\n>  - package a requires b, but none of the providers can"
    ),
    "the message under a heading": (
        "ERROR: test_a (t.A)\nTraceback (most recent call last):\n>KeyError: 1\nFAILED (errors=1)"
    ),
    "configure's unfinished line": f">checking for zlib... configure: error: no zlib\n{BAD_EXIT}",
    "a runner's own word": f"running\n>FAILED: roundtrip\n2 of 3 were good\n{MAKE}",
    "other jobs' noise": f"FAILED: a\n>KeyError: 1\n{FILLER}\nls: a: No such file or directory\nninja: build stopped",
    "no word of failure": f"gcc -c a.c\n>{ERROR}\n    1 | int a = x;",
    "long notes and no word of failure": f">{ERROR}\n" + "a.h:1:1: note: candidate\n" * 300,
    "an error's own detail to the end": "reading\n>error: cannot parse a.toml\n\nCaused by:\n  the version is too new",
    "a script that node gave up on": ">Error: no module\n    at f (a.js:1:1) {\n  code: 1\n}\n\nNode.js v20.1.0",
    "an unknown last line": "fetching\n>the mirror refused us, aborting",
    "the first failed target": "FAILED: a\n>Segmentation fault\nFAILED: b\nSegmentation fault\nninja: build stopped",
    "the first of many test programs": f"+ ./one\n>FAIL: one\n+ ./two\nFAIL: two\n+ exit 1\n{BAD_EXIT}",
    "a test that was forgiven": f"+ ./one\nFAIL: one\n+ true\n+ ./two\n>FAIL: two\n{BAD_EXIT}",
    "the first of like guesses": f">case 1 failed to add\nnext\ncase 2 failed to add\n{MAKE}",
    "a probe's error": (
        f"t.c:1:1: error: no omp\ncollect2: error: ld returned 1\nrunning build_ext\n>{ERROR}\n"
        "error: command 'cc' failed with exit code 1"
    ),
    "an exception that was caught": (
        f"HTTPError: HTTP Error 404\nDuring handling of the above exception:\n>ValueError: no compiler\n{MAKE}"
    ),
    "what an installer survived": (
        "  error: subprocess-exited-with-error\n      ImportError: No module named x\n"
        + "      copying a file\n" * 80
        + ">      KeyError: 'version'\n      [end of output]"
    ),
    "a verbose installer": (
        ">  KeyError: 'version'\n  error: subprocess-exited-with-error\n  See above for output.\n"
        "error: metadata-generation-failed"
    ),
    "uv's heading": "error: The build backend returned an error\n  cause: it failed\n>     error: no such command",
    "spack's excerpt": "==> Error: ProcessError: exited\n1 error found in build log:\n     7   cc\n>  >> 8   " + ERROR,
    "an error far above make's word": f">{ERROR}\n"
    + "b.c:1:1: warning: failed to inline\n" * 500
    + "make: *** [a.o] Error 1",
    "a CMake error that was not the last word": (
        "CMake Error at CMakeLists.txt:3 (add_library):\n>  No source\n\n-- Build files have been written to: /b"
    ),
    "the first of two projects": (
        f">{ERROR}\n{MAKE}\n-- Build files have been written to: /b\nb.c:1:1: error: no a.h\n{MAKE}"
    ),
    "a Windows path with spaces": ">C:\\a b (x86)\\a.h(3,7): error C2065: 'x'\n  b.vcxproj -> b.exe",
    "MSVC's linker": ">a.obj : error LNK2019: symbole externe non résolu f\na.exe : fatal error LNK1120: 1 externes",
    "a compiler in another language": f">a.c:1:9: Fehler: »x« nicht deklariert\n{FILLER}\n{MAKE}",
    "a status at the end": "fetching\n>the mirror does not answer\nEXIT_CODE=7",
    "cut off after a job": f">{ERROR}\nmake[2]: *** [a.o] Error 1\n[ 12%] Building CXX obj",
    "a warning's source line": (
        "a.py:3: UserWarning: old\n  report(Error, 'fatal mismatch')\n>error: command 'link' failed with exit code 2"
    ),
    "only a count of tests": "running ./all\n> 3 FAILED TESTS",
    "a target that printed nothing": ">FAILED: a.obj\n[2/2] cl b.cpp\nb.cpp\nninja: build stopped: failed.",
    "rustc without a code": ">error: expected `;`\n --> a.rs:1:2\nerror[E0425]: no `x`\nerror: could not compile `a`",
    "a compiler's crash report": f">clang: a.cpp:1: Assertion `x' failed.\nPLEASE submit a bug report to us\n{MAKE}",
    "an uncaught C++ exception": (
        f"terminate called after throwing an instance of 'E'\n>  what():  no table\nAborted (core dumped)\n{MAKE}"
    ),
    "uv's resolver": ">  \u00d7 No solution found\n  ╰─▶ Because tiny needs\n" + "      another tiny\n" * 60,
    "a trace of Nix": "error:\n" + "    … while calling 'f'\n" * 100 + ">    error: no tiny\n" + "    advice\n" * 50,
    "inside CMake's compiler check": (
        "CMake Error at Id.cmake:9 (message):\n  Compiling the CUDA compiler identification source file\n"
        + "  #$ PATH=/bin\n" * 200
        + "  a.h(5):\n>  fatal error C1189: too old\nCall Stack (most recent call first):"
    ),
    "a compiler check with no diagnostic": (
        'CMake Error at Test.cmake:9 (message):\n  The C compiler\n    "cc"\n>  is not able to compile a simple test'
        " program.\n-- Configuring incomplete, errors occurred!\nerror: metadata-generation-failed"
    ),
    "a search that CMake survived": (
        "CMake Warning at a.txt:1 (find_package):\n  Could not find a package configuration file\n\n"
        "-- Could not find nvcc\nCMake Error at a.txt:2 (message):\n>  Tiny needs a licence"
    ),
    "a wrapper's error, far below the tool's": (
        f">msgmerge: error: no catalogue\n{FILLER}\nError: module tiny: Child process exited with code 1"
    ),
    "a wrapper's error, below a compiler's": (
        f">{ERROR}\n" + "other work\n" * 900 + "RuntimeError: the build step failed with exit code 2"
    ),
    "a wrapper's error alone": "starting tiny\n>Error: module tiny: Child process exited with code 1",
    "the output of Ninja's failed job": (
        "FAILED: a.mo\nmsgfmt a.po\n>a.po: cannot be read\n"
        + "[2/9] Generating b\nan invalid escape was ignored\n" * 12
        + "ninja: build stopped: subcommand failed.\nerror: the packager gave up"
    ),
    "a CI step that the job survived": (
        f"##[group]Run clang-tidy a.c\n{ERROR}\n{STEP_FAILED}\n##[group]Run make\n"
        f">cp: cannot stat 'b': No such file\n{STEP_FAILED}"
    ),
    "a CI step that runs after any failure": (
        f"##[group]Run make\n>{ERROR}\n{STEP_FAILED}\n##[group]Run cat build/test.log\n"
        f"cat: No such file or directory\n{STEP_FAILED}"
    ),
    "an exit trap": f"+ ./gen\n>OSError: no table\n+ on_exit\n+ rm -r tmp\n{STEP_FAILED}",
    "Apple's linker": 'Undefined symbols for architecture arm64:\n>  "_f", referenced from:\nld: symbol(s) not found',
    "an older trace of Nix": "error: while evaluating 'a' at /a.nix:1:1:\nwhile evaluating 'b':\n>no such user",
    "an error with a symbol before it": f">\u2717 error: two tables differ\n  7:int failed;\n{MAKE}",
    "errors, and then a crash": f">error: expected ';'\nPLEASE submit a bug report to us\n{MAKE}",
    "a file that Docker lacks": "Step 2/3 : COPY a /a\n>COPY failed: no a\nSuccessfully installed wheel-1",
}
SUCCEEDED = {
    "tolerated in rpmbuild": f"Executing(%check): sh\n+ make check\nFAIL: a\n{MAKE}\n+ :\nWrote: /RPMS/a-1.x86_64.rpm",
    "generated BuildRequires": "error: Failed build dependencies:\nRPM build errors:\nExecuting(%prep): sh\n+ true",
    "a retried download": "Error: Failed to download metadata for repo 'a'\nretrying\nComplete!",
    "ignored by make": f"{ERROR}\nmake: [Makefile:2: all] Error 1 (ignored)",
    "the build went on": f"{ERROR}\n[ 50%] Building C object b.o",
    "indented progress after an error": "error: no cache yet\n  CC a.o\n  LD a",
    "quoted errors": "+ echo 'a: No space left on device'\n   12 | puts(\"undefined reference to\");",
    "names with error in them": "Installing libgpg-error-1.50\n-- Installing: /usr/include/error_metrics.h\n0 errors",
    "noise after the verdict": "Wrote: /RPMS/a-1.noarch.rpm\nrm: cannot remove 'a': Permission denied",
    "nothing": "",
}


@pytest.mark.parametrize("name", FAILED)
def test_failed(read, name):
    lines = FAILED[name].split("\n")
    analysis = read("\n".join(line.removeprefix(">") for line in lines).encode())
    assert lines[analysis.cause.line - 1] == next(line for line in lines if line.startswith(">"))
    assert analysis.summary.result == "failed"
    assert (analysis.cause.kind, "error") in [(finding.kind, finding.severity) for finding in analysis.findings]


@pytest.mark.parametrize("name", SUCCEEDED)
def test_succeeded(read, name):
    analysis = read(SUCCEEDED[name].encode())
    assert analysis.cause is None
    assert "error" not in [finding.severity for finding in analysis.findings]


def test_an_unknown_failure_is_a_guess(read):
    cause = read(f"warning: old table is invalid\nrow 7 does not add up\ncleaning up\n{MAKE}\n").cause
    assert (cause.line, cause.guess) == (2, True)
    assert not read(f"{ERROR}\n{MAKE}\n").cause.guess


def test_a_job_that_built_on_after_a_failed_step_has_no_verdict(read):
    log = f"##[group]Run lint\n{ERROR}\n{STEP_FAILED}\n##[group]Run make\nCleaning up orphan processes\n"
    assert read(log).summary.result == "unknown"
    assert read(log, failed=True).cause.line == 2


def test_a_known_outcome_overrides_the_log(read):
    assert read(f"{ERROR}\n{MAKE}\n", failed=False).cause is None
    assert read("step one\nstep two\n").cause is None
    assert read("step one\nstep two\n", failed=True).cause.text == "step two"


def test_a_cause_megabytes_before_the_end(read):
    cause = read("fine\n" * 200_000 + f"{ERROR}\nmake[1]: *** [a.o] Error 1\n" + "other\n" * 200_000 + MAKE).cause
    assert (cause.line, cause.context[3]) == (200_001, (200_001, ERROR))


@pytest.mark.parametrize(
    "log",
    [
        """
        /x/include/cutlass/gemm.h(40): error: static assertion failed
                  detected during:
                    instantiation of class "Mma<N> [with N=3]" at line 90 of /x/include/cutlass/kernel.h
                    instantiation of class "Gemm<N> [with N=3]" at line 12 of src/mine.cu
        """,
        """
        /usr/include/c++/12/bits/algo.h: In instantiation of 'void std::__sort(I, I)':
        /usr/include/c++/12/bits/algo.h:48:18:   required from 'void std::sort(I, I)'
        src/mine.cu:12:9:   required from here
        /usr/include/c++/12/bits/algo.h:19:50: error: no match for 'operator-'
        """,
        """
        /usr/include/c++/12/bits/algo.h:19:50: error: invalid operands to binary expression
        /usr/include/c++/12/bits/algo.h:48:12: note: in instantiation of function template 'std::__sort' requested here
        src/mine.cu:12:9: note: in instantiation of function template 'std::sort' requested here
        other.cu:3:1: error: unrelated
        other.cu:9:1: note: in instantiation of template class 'A' requested here
        """,
    ],
    ids=["nvcc", "gcc", "clang"],
)
def test_a_template_error_points_at_the_users_line(read, log):
    assert read(log).cause.source == "src/mine.cu:12"


@pytest.mark.parametrize(
    ("log", "arch"),
    [
        (f"[sm_86] {ERROR}", "sm_86"),
        (f"2026-01-01T00:00:00Z [sm_90a] {ERROR}", "sm_90a"),
        (f"{ERROR}\n1 error generated when compiling for gfx942.", "gfx942"),
        (f"{ERROR}\n1 error generated when compiling for host.", None),
        ("nvlink error   : Undefined reference to 'f' in 'a.o' (target: sm_80)", "sm_80"),
        ("ptxas a.ptx, line 1; error   : Feature 'x' requires .target sm_80 or higher", None),
        ("nvcc -arch=sm_80 gemm_sm90.cu\ngemm_sm90.cu(1): error: no [sm_75] here", None),
        ("compute capability 8.0\ncompute capability 9.0\nCUDA error: no kernel image is available", None),
    ],
)
def test_the_arch_is_never_guessed(read, log, arch):
    assert read(log).cause.arch == arch

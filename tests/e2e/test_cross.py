"""A real cross build for aarch64, of a project that knows nothing of cross builds and runs its own programs."""

import json
from collections import Counter

import pytest

from cukiln.audit.scan import scanned
from cukiln.backends.local import backend
from cukiln.kit.cpu import AARCH64

pytestmark = pytest.mark.e2e

# Each way to start a program, in an emulated program that starts itself. It prints a header.
GENERATOR = r"""
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
extern char **environ;
int main(int count, char **words) {
  char *again[] = {words[0], "1", "2", "3", NULL};
  pid_t child;
  int status;
  if (count == 1) execl(words[0], words[0], "1", NULL);
  if (count == 2) return system("PATH=.:$PATH env generate 1 2") != 0;
  if (count == 3) return posix_spawn(&child, words[0], NULL, NULL, again, environ) || wait(&status) < 0 || status;
  return count != 4 || printf("#define GENERATED_SIGNED %d\n", (char)-1 < 0) < 0;
}
"""
SOURCES = {
    "generate.c": GENERATOR,
    "same.cu": '__global__ void fill(int *x) { *x = 1; }\nextern "C" void start(int *x) { fill<<<1, 1>>>(x); }\n',
    "chars.cu": """\
#if !defined _FORTIFY_SOURCE || (defined __aarch64__ && !defined __ARM_FEATURE_BTI_DEFAULT)
#error not hardened
#endif
#include "generated.h"
#include <cuda.h>
__global__ void widen(char *from, int *to) { *to = *from; }
static_assert(GENERATED_SIGNED == ((char)-1 < 0), "the generator ran as another CPU's program");
extern "C" int is_signed() { return GENERATED_SIGNED; }
extern "C" int start_driver() { return cuInit(0); }
""",
    "use.c": "int is_signed(), start_driver();\nint main() { return is_signed() || start_driver() != 34; }\n",
    "LICENSE": "Free\n",
    "Makefile": """\
libfill.so.1: same.o chars.o
\tnvcc -shared -Xlinker -soname=$@ $^ -lcuda -o $@
%.o: %.cu generated.h
\tnvcc -c $< -o $@
generated.h: generate
\t./generate > $@
\techo "The machine is $$(uname -m)"
install:
\tcp libfill.so.1 $(PREFIX)/lib
""",
}


def test_a_project_builds_for_both_cpus_and_its_arm_package_runs_under_qemu(
    cukiln, write_matrix, tmp_path, monkeypatch
):
    (tmp_path / "source").mkdir()
    for name, text in SOURCES.items():
        (tmp_path / "source" / name).write_text(text)
    package = {"name": "fill", "version": "1", "source": {"path": "source"}, "recipe": "make"}
    suite = {"files": ["use.c"], "run": ["gcc use.c -l:libfill.so.1 -Wl,--allow-shlib-undefined -o use && ./use"]}
    matrix, out = write_matrix(package=package, cpus=["x86_64", "aarch64"], test=suite), tmp_path / "out"
    programs, start = [], backend.start_action

    def note_start(sandbox, processes, action, directory):
        programs.append((action.command[0].rpartition("/")[2], *action.outputs[:1]))
        return start(sandbox, processes, action, directory)

    monkeypatch.setattr(backend, "start_action", note_start)
    built = cukiln("build", "-f", matrix, "--out", out, "--no-cache", "-j", "1")
    assert built.exit_code == 0, built.output

    counts = Counter((program, output.partition(".")[0]) for program, output in programs)
    assert (counts["ptxas", "same"], counts["ptxas", "chars"]) == (1, 2), counts

    arm = out / "cu13.0-default-el9-aarch64"
    assert "The machine is aarch64" in (arm / "build.log").read_text()
    with scanned([arm / "fill-cuda13.0-1-1.el9.aarch64.rpm"]) as found:
        assert [(binary.file, binary.cpu) for binary in found.binaries] == [("usr/lib64/libfill.so.1", AARCH64)]
    results = [json.loads(path.read_text()) for path in sorted(out.glob("*/result.json"))]
    assert [result["cpu"] for result in results] == ["aarch64", "x86_64"]

    def sass(result):
        return {"fill" in one["name"]: one["digest"] for one in result["audit"]["kernels"]}

    assert sass(results[0])[True] == sass(results[1])[True]
    assert sass(results[0])[False] != sass(results[1])[False]  # `char` is unsigned on Arm, in device code too

    lock = json.loads(matrix.with_suffix(".lock").read_text())["platforms"]
    assert "/qemu-execve-aarch64-" in json.dumps(lock["x86_64"])
    assert "nvidia_cuda_runtime-13.0." in json.dumps(lock["aarch64"]["wheels"])

    tested = cukiln("test", "-f", matrix, "--out", out, "*-aarch64")
    assert tested.exit_code == 0, tested.output
    steps = json.loads(next(arm.glob("test-*.json")).read_text())["steps"]
    assert {step["name"]: step["status"] for step in steps} == {
        "files": "left out",
        "install": "left out",
        "load": "passed",
        "run": "passed",
    }

"""The engine with the real compilers, as a source package runs it: every form of call, and what it compiles again."""

import shutil
from pathlib import Path

import pytest

from cukiln.kit.engine.shared_headers import END_OF_HEADERS
from cukiln.kit.engine.store import Store, unbundle
from cukiln.toolchain import environments
from cukiln.toolchain.gcc_specs import without_native

pytestmark = pytest.mark.e2e
SOURCE = """#include <cassert>
#include "factor.h"
__global__ void scale(float *p) {
#if __CUDA_ARCH__ >= 900
  p[1] = 9;
#endif
  assert(p);
  p[threadIdx.x] *= FACTOR;
}
extern "C" void run(float *p) { scale<<<1, 32>>>(p); }
"""


def gencode(*archs):
    return " ".join(f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in archs)


@pytest.fixture
def new_tree(empty_tree):
    def make(name):
        tree = empty_tree(name)
        tree.write({"a.cu": SOURCE, "late/factor.h": "#define FACTOR 2\n"})
        return tree

    return make


@pytest.fixture
def tree(new_tree):
    return new_tree("tree")


FORMS = {
    "a.o": f"nvcc -Ilate {gencode(80, '90a')} -t2 -lineinfo -g -c a.cu -o a.o",
    "a.cubin": "$CUDA_HOME/bin/nvcc -Ilate -arch=sm_80 -cubin a.cu",
    "a.fatbin": "nvcc --options-file flags -fatbin a.cu -o a.fatbin; nvcc -optf flags -ptx a.cu",
    "one.so": "nvcc -optf flags -shared -Xcompiler -fPIC a.cu plain.cpp -o one.so",
    "forced.o": "nvcc -Ilate -arch=sm_90a -Xcompiler=-include,factor.h -objtemp -c a.cu -o forced.o",
    "lto.o": "nvcc -Ilate -dc -dlto a.cu -o l.o; nvcc -dlink -dlto l.o -o lto.o",
    "uncached.o": "nvcc -Ilate -Xcompiler -fstack-usage -c a.cu -o uncached.o",
    "linked.o": "nvcc -optf flags -g -dc a.cu -o r.o; nvcc -arch=sm_80 -g -dlink r.o -o linked.o",
}


def test_every_form_of_call_repeats_its_bytes_and_gives_plain_nvccs_code(new_tree):
    ours, again, plain = trees = [new_tree(name) for name in ("ours", "again", "plain")]
    for tree in trees:
        tree.write({"flags": "-Ilate -arch=sm_80\n", "plain.cpp": "int plain() { return 1; }\n"})
    script = "\n".join(FORMS.values())
    ours.run(script)
    again.run(script, at="/build/another-1.0")
    plain.run(f"CUDA_HOME={environments.COMPILERS_MOUNT}\n{script}", plain=True)
    for name in [*FORMS, "a.ptx", "r.o"]:
        assert (ours.source / name).read_bytes() == (again.source / name).read_bytes(), name
    for name in FORMS:
        assert ours.kernels(name) == plain.kernels(name), name
    assert not list(ours.source.glob(".stages*"))


def test_only_what_changes_is_compiled_again(tree):
    def build(*archs, **keys):
        return tree.compiled(f"nvcc -Iearly -Ilate -DNDEBUG {gencode(*archs)} -MD -MF a.d -c a.cu -o a.o", **keys)

    assert build(80, 90) == ["sm_80", "sm_90"]
    assert "late/factor.h" in (tree.source / "a.d").read_text()
    first, stored = (tree.source / "a.o").read_bytes(), tree.stored()
    build(80, 90, at="/build/renamed-2.0")
    assert ((tree.source / "a.o").read_bytes(), tree.stored()) == (first, stored)
    assert build(80, 86, 90) == ["sm_86"]
    tree.write({"a.cu": SOURCE.replace("= 9;", "= 9;" + "\n  p[2] += p[1];" * 12)})
    assert build(80, 90) == ["sm_90"]
    tree.write({"early/factor.h": "#define FACTOR 3\n"})
    assert build(80) == ["sm_80"]


HEADER = """#include <cstdio>
namespace { __device__ int calls; }
template <class T> __global__ void fill(T *p) { p[calls++] = T(7); }
template <class T> void launch(T *p) { fill<<<1, 1>>>(p); }
"""


def test_sources_with_the_same_headers_share_their_translation_for_the_host(new_tree):
    endings = {
        "f": "void f(float *p) { launch(p); }",
        "d": "void d(double *p) { launch(p); }",
        "own": "__global__ void mine() {}\nvoid own(int *p) { mine<<<1, 1>>>(); launch(p); }",
    }
    shared, apart = trees = [new_tree(name) for name in ("shared", "apart")]
    for tree, end in zip(trees, (END_OF_HEADERS, ""), strict=True):
        tree.write(
            {f"{name}.cu": f'#include "h.h"\n{end}\n{text}\n' for name, text in endings.items()} | {"h.h": HEADER}
        )
        tree.run("for name in f d own; do nvcc -arch=sm_80 -O2 -c $name.cu -o $name.o; done")
    for name in endings:
        assert (shared.source / f"{name}.o").read_bytes() == (apart.source / f"{name}.o").read_bytes(), name

    def translations(tree):
        entries = [entry for entry in map(Store(tree.cache).get, tree.stored()) if b"\n" in entry]
        return sum(name.endswith(".cpp") for entry in entries for name in unbundle(entry)[1])

    assert (translations(shared), translations(apart)) == (2, 3)
    before = (shared.source / "f.o").read_bytes()
    shared.run("nvcc -arch=sm_90 -O2 -c f.cu -o f.o; nm f.o > symbols; nvcc -arch=sm_80 -O2 -c f.cu -o f.o")
    assert " T _Z1fPf" in (shared.source / "symbols").read_text()  # with the preprocessor's run remembered
    assert (shared.source / "f.o").read_bytes() == before


def test_a_source_that_the_host_compiler_takes_only_after_translation_is_translated_whole(tree):
    rest = "void f(float *p) { launch(p + __nv_is_extended_device_lambda_closure_type(int)); }"
    tree.write({"h.h": HEADER, "f.cu": f'#include "h.h"\n{END_OF_HEADERS}\n{rest}\n'})
    assert "error" not in tree.run("nvcc -arch=sm_80 -c f.cu -o f.o")
    assert tree.kernels("f.o")


def test_code_that_reads_the_list_of_archs_is_compiled_for_each_list(tree):
    """No file spells the macro's name."""
    tree.write({"late/factor.h": "template <int... N> constexpr int sum = (N + ...);\n#define JOIN(a, b) a##b\n"})
    tree.write({"a.cu": SOURCE.replace("FACTOR", "sum<JOIN(__CUDA_ARCH, _LIST__)>")})
    assert tree.compiled(f"nvcc -std=c++17 -Ilate {gencode(80)} -c a.cu -o a.o") == ["sm_80"]
    assert tree.compiled(f"nvcc -std=c++17 -Ilate {gencode(80, 86)} -c a.cu -o a.o") == ["sm_80", "sm_86"]


def test_messages_have_their_arch_and_real_line_also_from_the_cache(tree):
    tree.write({"a.cu": SOURCE.replace("p[1] = 9;", "int unused;")})
    for output in ("a.o", "a.o"):
        said = tree.run(f"nvcc -Ilate {gencode(80, 90)} -c a.cu -o {output}")
        assert [line[:25] for line in said.splitlines() if "a.cu" in line] == ["[sm_90] a.cu(5): warning "]
    tree.write({"a.cu": SOURCE.replace("p[1] = 9;", "unknown;")})
    assert "[sm_90] a.cu(5): error" in tree.run(f"nvcc -Ilate {gencode(80, 90)} -c a.cu -o a.o", code=1)
    tree.run(f"nvcc -Ilate {gencode(90)} -t2 -c a.cu -o a.o", code=255)


def test_a_host_compile_sees_a_header_that_was_missing_and_a_path_in_a_macro(tree):
    code = '#if __has_include("maybe.h")\nconst char *found = "found";\n#endif\nconst char *where = WHERE;\n'
    tree.write({"b.cpp": code})
    command = '.kit/compile g++ -DWHERE=\\"$PWD\\" -c b.cpp -o b.o'
    tree.run(command)
    assert b"found" not in (tree.source / "b.o").read_bytes()
    tree.write({"maybe.h": ""})
    tree.run(command)
    assert b"found" in (tree.source / "b.o").read_bytes()
    tree.run(command, at="/build/two")
    assert b"/build/two" in (tree.source / "b.o").read_bytes()


def test_a_cached_call_of_gcc_is_answered_without_starting_the_engine(tree):
    """The launcher's second step is made to fail, so only the server can succeed."""
    tree.write({"sub/é.c": '#include "../late/factor.h"\n#warning said again\nint f = FACTOR;\n'})
    only_server = "sed -i 's/from kit.engine.call/raise SystemExit(7); &/' .kit/compile"
    call = "cd sub; umask 077; ../.kit/compile gcc -MD -c é.c -o b.o"
    tree.run(f"{only_server}; {call}", code=7)
    first = tree.run(call)
    made = {path: path.read_bytes() for path in (tree.source / "sub/b.o", tree.source / "sub/b.d")}
    assert tree.run(f"rm sub/b.?; {only_server}; {call}") == first
    assert "said again" in first
    assert {path: (path.read_bytes(), path.stat().st_mode & 0o777) for path in made} == {
        path: (data, 0o600) for path, data in made.items()
    }
    tree.run(f"{only_server}; export CPATH=elsewhere; {call}", code=7)
    tree.write({"late/factor.h": "#define FACTOR 3\n"})
    tree.run(f"{only_server}; {call}", code=7)


def test_a_call_that_is_not_understood_runs_as_it_is(tree):
    said = tree.run("nvcc -Ilate -E a.cu | tail -1; nvcc -Ilate -M a.cu | grep -c factor.h; nvcc --version")
    assert said.startswith('extern "C" void run')
    assert "\n1\nnvcc: NVIDIA" in said
    assert tree.run('echo "[$(nvcc .c -Xcompiler -dumpfullversion 2>/dev/null)]"').startswith("[11.")
    assert "Unknown option '--wrong'" in tree.run("nvcc --wrong -c a.cu", code=1)
    assert not tree.stored()
    shutil.rmtree(tree.source / "late")
    assert "factor.h: No such file" in tree.run("nvcc -c a.cu", code=1)


# As torch.utils.cpp_extension writes it for Ninja, which runs it in the directory of the objects.
FOR_TORCH = """temp=$PWD/build/temp.linux-x86_64-cpython-3{0}; top=$PWD; mkdir -p $temp; cd $temp
nvcc --generate-dependencies-with-compile --dependency-output $temp/a.o.d -I$top/late -I/venv/include/python3.{0} \
 -I/usr/include/python3.{0} -I/usr/lib/python3.{0}/site-packages/torch/include -c -c $top/a.cu -o $temp/a.o \
 -D__CUDA_NO_HALF_OPERATORS__ --expt-relaxed-constexpr --compiler-options ''"'"'-fPIC'"'"'' -O3 \
 -DTORCH_EXTENSION_NAME=ext '-DPYBIND11_COMPILER_TYPE="_gcc"' -gencode=arch=compute_80,code=sm_80 -std=c++17
"""
# distutils runs it in the source's root.
FOR_DISTUTILS = """temp=build/temp.linux-x86_64-cpython-3{0}; mkdir -p $temp
nvcc -Ilate -I/usr/include/python3.{0} -c a.cu -o $temp/a.o --compiler-options "'-fPIC'" -arch=sm_80
"""


@pytest.mark.parametrize("script", [FOR_TORCH, FOR_DISTUTILS], ids=["ninja", "distutils"])
def test_two_pythons_share_every_action_on_a_source_that_includes_neither(tree, script):
    def actions():
        entries = [Store(tree.cache).get(key) for key in tree.stored()]
        files = [name for entry in entries if b"\n" in entry for name in unbundle(entry)[1]]
        return sorted(Path(name).suffix for name in files if name.endswith((".ptx", ".cubin", ".cpp", ".s")))

    tree.write({"a.cu": SOURCE.replace("__global__", "static __global__")})
    tree.run(script.format(11))
    assert actions() == [".cpp", ".cubin", ".ptx", ".s"]
    tree.run(script.format(12))
    assert actions() == [".cpp", ".cubin", ".ptx", ".s"]
    first, second = tree.source.glob("build/*/a.o")
    assert first.read_bytes() == second.read_bytes()
    assert script == FOR_DISTUTILS or "late/factor.h" in second.with_suffix(".o.d").read_text()


def test_native_means_the_cell_and_a_project_that_ignores_it_is_told_once(tree):
    portable = "#if defined __SSE4_2__ || defined __AVX__\n#error native\n#endif\n"
    tree.write({"a.cu": portable + SOURCE, "b.cpp": portable, "flags": "-O1 -march=native", "conftest.cu": ""})
    script = """exec 2>/dev/null
    nvcc -arch=sm_75 -c conftest.cu -Dbroken -include missing.h || true
    for name in x y; do nvcc -arch=sm_75 -c a.cu -o $name.o || true; done
    nvcc -Ilate -arch native -Xcompiler -fPIC,-march=native -c a.cu -o a.o
    .kit/compile g++ @flags -c b.cpp -o b.o
    .kit/compile g++ -march=native -E b.cpp >/dev/null"""
    said = tree.run(script, cell=["80"]).splitlines()
    assert {arch for _, arch, _ in tree.kernels("a.o")} == {"sm_80"}
    assert [line[:44] for line in said] == [
        "warning: a.cu is compiled for sm_75, but the",
        "warning: a.cu is compiled without its -march",
        "warning: a.cu is compiled for the cell's arc",
    ]


def test_a_source_that_is_no_plain_file_or_reads_the_clock_is_compiled_every_time(tree):
    tree.write({"pipe.c": '#include "fifo"\n', "time.c": "#define J(a, b) a##b\nchar when[] = J(__TIME, STAMP__);\n"})
    script = """text='char word[] = "{0}";'; rm -f fifo; mkfifo fifo; touch -d {1}-06-01 time.c
    echo "$text" | gcc -x c -c /dev/stdin -o stdin.o; echo "$text" | gcc -x c -c - -o dash.o
    echo "$text" > fifo & gcc -c pipe.c; gcc -c time.c"""
    for word, year in (("first", "2001"), ("second", "2002")):
        tree.run(script.format(word, year))
        assert all(word.encode() in (tree.source / f"{name}.o").read_bytes() for name in ("stdin", "dash", "pipe"))
        assert year.encode() in (tree.source / "time.o").read_bytes()


def test_no_output_holds_the_path_of_the_source_that_first_made_it(new_tree):
    script = """nvcc -Ilate -lineinfo -c $PWD/a.cu -o lines.o
    gcc -g -c $PWD/b.S -o cpp.o; gcc -g -c $PWD/c.s -o asm.o; gcc -g -gz -c $PWD/c.s -o packed.o
    gcc -fsanitize=undefined -c $PWD/d.c -o checked.o; gcc -ffile-prefix-map=/build=. -c $PWD/d.c -o mapped.o"""
    cached, fresh = trees = [new_tree("cached"), new_tree("fresh")]
    for tree in trees:
        tree.write({"b.S": "nop\n", "c.s": "nop\n", "d.c": "char file[] = __FILE__; int f(int a) { return a * a; }\n"})
    cached.run(script, at="/build/first-1.0")
    for tree in trees:
        tree.run(script, at="/build/second-2.0")
    objects = [{path.name: path.read_bytes() for path in tree.source.glob("*.o")} for tree in trees]
    assert [name for name, data in objects[1].items() if objects[0][name] != data] == []
    assert len(objects[1]) == 6
    assert b"/build/" not in (cached.source / "lines.o").read_bytes() + (fresh.source / "asm.o").read_bytes()


def test_a_program_that_ignores_a_failed_write_is_stopped(tree):
    """As ptxas does on a full disk."""
    tree.write(
        {
            "b.c": "",
            "w.c": '#include <stdio.h>\nint main() { FILE *f = fopen("/dev/full", "w"); fputs("x", f); fclose(f); }',
        }
    )
    said = tree.run("gcc -c b.c; gcc w.c -o w; ./w; LD_PRELOAD=$KIT_TEMP/preload.so ./w", code=1)
    assert said.count("is the disk full?") == 1


def test_a_gcc_that_passes_no_launcher_leaves_native_out_too(tree, tmp_path):
    tree.sandbox = without_native(tree.sandbox, tmp_path)
    said = tree.run("/opt/compilers/bin/gcc -march=native -dM -E -x c /dev/null", plain=True)
    assert ("__SSE2__" in said, "__AVX__" in said, "options.keep_native" in said) == (True, False, True)

"""The engine with the real compilers, as a source package runs it: every form of call, and what it compiles again."""

import os
import shutil
from pathlib import Path

import pytest

from cukiln import load_matrix
from cukiln.audit import audit
from cukiln.kit.engine.shared_headers import END_OF_HEADERS
from cukiln.kit.engine.store import Store, unbundle
from cukiln.kit.process import Processes
from cukiln.render.files import kit_archive
from cukiln.toolchain import compile_cache, environments
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.sandbox import Sandbox

pytestmark = pytest.mark.e2e
RUN = """
import subprocess, sys
sys.path.insert(0, "/kit.pyz")
from kit.arch import Arch
from kit.description import Description
from kit.engine.service import engine
cell = [Description("make", "p", "1", "", list(map(Arch.of, archs.split())), {}, {}) for archs in sys.argv[2:]]
with engine(2, 8000, None, *cell) as running:
    sys.exit(subprocess.call(["sh", "-ec", sys.argv[1]], env=running.env))
"""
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


class Tree:
    """A source tree and its cache."""

    def __init__(self, sandbox, top):
        self.sandbox, self.source, self.cache = sandbox, top / "source", top / "cache"
        self.cache.mkdir(parents=True)
        self.write({"a.cu": SOURCE, "late/factor.h": "#define FACTOR 2\n"})

    def write(self, files):
        for name, text in files.items():
            (self.source / name).parent.mkdir(parents=True, exist_ok=True)
            (self.source / name).write_text(text)

    def run(self, script, at="/build/one", code=0, plain=False, cell=()):
        sandbox = self.sandbox.plus(write={at: self.source, compile_cache.MOUNT: self.cache}, cwd=at)
        (self.source / ".kit").mkdir(exist_ok=True)
        command = ["sh", "-ec", script] if plain else ["python3", "-c", RUN, script, *cell]
        outcome = Processes().run(sandbox.command(command))
        assert outcome.code == code, outcome.output
        return outcome.output

    def stored(self):
        return {path.name for path in self.cache.glob("??/*")}

    def compiled(self, script, **keys):
        """The targets of the PTX that a script newly makes."""
        before = self.stored()
        self.run(script, **keys)
        entries = [Store(self.cache).get(key) for key in self.stored() - before]
        files = [data for entry in entries if b"\n" in entry for data in unbundle(entry)[1].values()]
        return sorted(line.split()[1].decode() for f in files for line in f.splitlines() if line[:8] == b".target ")

    def kernels(self, name):
        found = {(k.name, k.arch, k.digest) for k in audit([self.source / name]).kernels if k.code == "sass"}
        assert found
        return found


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    """CUKILN_TEST_CUDA names another toolkit than the shipped lock's."""
    top = tmp_path_factory.mktemp("engine")
    (top / "kit.pyz").write_bytes(kit_archive())
    matrix = load_matrix(Path(__file__).parents[2] / "matrix.yaml")
    lock, cell = Lock(matrix, write=False), matrix.cells[-1]
    specs = environments.compiler_specs(matrix.package, cell)
    specs[0] = f"cuda-version={os.environ.get('CUKILN_TEST_CUDA', cell.cuda)}"
    compilers = environments.install_compilers(lock.environment(specs))
    return Sandbox(
        environments.install_tools(lock.environment(environments.TOOLS)),
        read={environments.COMPILERS_MOUNT: compilers, "/kit.pyz": top / "kit.pyz"},
        env={**compile_cache.environment("test"), "SOURCE_DATE_EPOCH": "1"},
    )


@pytest.fixture
def tree(sandbox, tmp_path):
    return Tree(sandbox, tmp_path)


FORMS = {
    "a.o": f"nvcc -Ilate {gencode(80, '90a')} -t2 -lineinfo -g -c a.cu -o a.o",
    "a.cubin": "$CUDA_HOME/bin/nvcc -Ilate -arch=sm_80 -cubin a.cu",
    "a.fatbin": "nvcc --options-file flags -fatbin a.cu -o a.fatbin; nvcc -optf flags -ptx a.cu",
    "one.so": "nvcc -optf flags -shared -Xcompiler -fPIC a.cu plain.cpp -o one.so",
    "linked.o": "nvcc -optf flags -g -dc a.cu -o r.o; nvcc -arch=sm_80 -g -dlink r.o -o linked.o",
}


def test_every_form_of_call_repeats_its_bytes_and_gives_plain_nvccs_code(sandbox, tmp_path):
    ours, again, plain = trees = [Tree(sandbox, tmp_path / name) for name in ("ours", "again", "plain")]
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


def test_sources_with_the_same_headers_share_their_translation_for_the_host(sandbox, tmp_path):
    endings = {
        "f": "void f(float *p) { launch(p); }",
        "d": "void d(double *p) { launch(p); }",
        "own": "__global__ void mine() {}\nvoid own(int *p) { mine<<<1, 1>>>(); launch(p); }",
    }
    shared, apart = trees = [Tree(sandbox, tmp_path / name) for name in ("shared", "apart")]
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
    tree.write({"late/factor.h": "template <int... N> constexpr int sum = (N + ...);\n"})
    tree.write({"a.cu": SOURCE.replace("FACTOR", "sum<__CUDA_ARCH_LIST__>")})
    assert tree.compiled(f"nvcc -std=c++17 -Ilate {gencode(80)} -c a.cu -o a.o") == ["sm_80"]
    assert tree.compiled(f"nvcc -std=c++17 -Ilate {gencode(80, 86)} -c a.cu -o a.o") == ["sm_80", "sm_86"]


def test_messages_have_their_arch_and_real_line_also_from_the_cache(tree):
    tree.write({"a.cu": SOURCE.replace("p[1] = 9;", "int unused;")})
    for output in ("a.o", "a.o"):
        said = tree.run(f"nvcc -Ilate {gencode(80, 90)} -c a.cu -o {output}")
        assert [line[:25] for line in said.splitlines() if "a.cu" in line] == ["[sm_90] a.cu(5): warning "]
    tree.write({"a.cu": SOURCE.replace("p[1] = 9;", "unknown;")})
    assert "[sm_90] a.cu(5): error" in tree.run(f"nvcc -Ilate {gencode(80, 90)} -c a.cu -o a.o", code=1)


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

"""The cache on the local back end: it never changes a package, no project can spoil another's, and it can be remote."""

import os
import random
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from cukiln import build_cells, load_matrix
from cukiln.common.cache import cache_dir

pytestmark = pytest.mark.e2e
LOCK = Path(__file__).parents[2] / "examples/gemm/matrix.lock"

# nvcc is called by its whole path, as FindCUDA does it, and the C++ compiler by CMake itself.
CMAKE = """cmake_minimum_required(VERSION 3.20)
project(p LANGUAGES CXX ASM)
find_program(NVCC nvcc)
set(top ${CMAKE_SOURCE_DIR})
add_custom_command(OUTPUT k.o COMMAND ${NVCC} ${GENCODE} ${LINES} -Xcompiler=-fPIC -I${top}/first -I${top}/second
  -I${top}/last ${FLAGS} -c ${top}/src/k.cu -o k.o)
file(GLOB sources src/*.cpp src/*.S)
add_library(p STATIC k.o ${sources})
set_target_properties(p PROPERTIES LINKER_LANGUAGE CXX)
target_include_directories(p PRIVATE first second last)
target_compile_options(p PRIVATE ${FLAGS})
install(TARGETS p)
"""
# Every path is absolute, so that each cell's own could end up in what it makes.
MAKEFILE = """sources := $(sort $(wildcard $(CURDIR)/src/*.cpp $(CURDIR)/src/*.cu $(CURDIR)/src/*.S))
flags := $(addprefix -I$(CURDIR)/,first second last) $(FLAGS)
libp.so.1: $(sources:=.o)
\t$(CXX) -shared -Wl,-soname,$@ $^ -o $@ -lcudart_static -ldl -lrt -lpthread
%.cu.o: %.cu
\tnvcc $(flags) $(LINES) -c $< -o $@
$(addsuffix .o,$(filter-out %.cu,$(sources))): %.o: %
\t$(CXX) $(flags) -MMD -c $< -o $@
install:
\tinstall -D libp.so.1 $(DESTDIR)$(libdir)/libp.so.1
"""
ASSEMBLY = """#include "a.h"
.section .rodata
.long A + %d
.incbin "patched.h"
.section .note.GNU-stack,"",@progbits
"""
INCLUDES = """#include "a.h"
#include <sub/b.h>
#if __has_include("c.h")
#include "c.h"
#endif
#ifndef C
#define C 0
#endif
#ifndef FLAG
#define FLAG 0
#endif
#include <patched.h>
#if __has_include(<zstd.h>)
#undef FLAG
#define FLAG 11
#endif
#define JOIN(a, b) a##b
"""
KERNEL = (
    INCLUDES
    + """%s__global__ void k(int *p) {
#if __CUDA_ARCH__ >= 900
%s#endif
  p[0] = A; p[1] = B; p[2] = C; p[3] = FLAG; p[4] = PATCHED; p[5] = %s;
}
int host() { return A + 2 * B + __LINE__; }
"""
)
VALUES = ["1", "2", "__LINE__", "__builtin_LINE()", "sizeof(__FILE__)", "(JOIN(__CUDA_ARCH, _LIST__))"]
DIRECTORIES = ["src", "first", "second", "last"]
HEADERS = {"a.h": "A", "sub/b.h": "B", "c.h": "C"}


class Project:
    """A project that can be edited at random and always builds. Few values are used, so old states come back."""

    def __init__(self, top, write_matrix, seed=0):
        self.top, self.write_matrix, self.random = top, write_matrix, random.Random(seed)
        self.flags, self.patches, self.version = [], [], 1
        self.recipe, self.dependencies, self.lines, self.debuginfo = "cmake", [], "", False
        self.distros, self.archs = ["el9"], {"default": ["80"]}
        self.write("CMakeLists.txt", CMAKE)
        self.write("Makefile", MAKEFILE)
        self.write("last/patched.h", "#define PATCHED 0\n")
        shutil.copy(LOCK, top)
        for name in ("a.h", "sub/b.h"):
            self.write(f"last/{name}", f"#define {HEADERS[name]} 1\n")
        self.change_kernel()
        self.add_source()

    def write(self, name, text):
        (self.top / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
        (self.top / "tree" / name).write_text(text)

    def _spare_headers(self):
        """Those that can go, as another of their name stays."""
        files = [self.top / "tree" / directory / name for directory in DIRECTORIES for name in HEADERS]
        return [file for file in files if file.exists() and (file.name == "c.h" or "last" not in file.parts[-3:])]

    def write_header(self):
        name = self.random.choice(list(HEADERS))
        text = f"#pragma once\n#define {HEADERS[name]} {self.random.choice(['1', '2', '3', '__LINE__'])}\n"
        self.write(f"{self.random.choice(DIRECTORIES)}/{name}", "\n" * self.random.randrange(2) + text)

    def remove_header(self):
        self.random.choice(self._spare_headers()).unlink() if self._spare_headers() else self.write_header()

    def move_header(self):
        if not (files := self._spare_headers()):
            return self.write_header()
        file = self.random.choice(files)
        text = file.read_text()
        file.unlink()
        return self.write(f"{self.random.choice(DIRECTORIES)}/{'sub/' * (file.name == 'b.h')}{file.name}", text)

    def change_kernel(self):
        gaps = ("\n" * self.random.choice([0, 1, 12]) for _ in range(2))
        self.write("src/k.cu", KERNEL % (*gaps, self.random.choice(VALUES)))

    def add_source(self):
        name, factor = self.random.choice("xy"), self.random.randrange(3)
        function = f"int {name}() {{ return A * {factor} + 5 * B + C + FLAG + PATCHED; }}"
        self.write(f"src/{name}.cpp", f"{INCLUDES}[[gnu::weak]] {function}")  # a moved source may define it too

    def move_or_remove_source(self):
        for file in sorted(self.top.glob("tree/src/*.cpp"))[:1]:
            file.replace(file.with_name("z.cpp")) if self.random.randrange(2) else file.unlink()

    def change_flags(self):
        self.flags = [flag for flag in ("-DFLAG=7", "-O1", "-g") if self.random.randrange(2)]

    def change_patch(self):
        value = self.random.randrange(3)
        patch = (
            f"--- a/last/patched.h\n+++ b/last/patched.h\n@@ -1 +1 @@\n-#define PATCHED 0\n+#define PATCHED {value}\n"
        )
        (self.top / "p.patch").write_text(patch)
        self.patches = ["p.patch"] if value else []

    def bump_version(self):
        self.version += 1

    def change_assembly(self):
        self.write("src/table.S", ASSEMBLY % self.random.randrange(2))

    def change_dependencies(self):
        self.dependencies = (
            [] if self.dependencies else [{"conda": "zstd", "rpm": "libzstd-devel", "deb": "libzstd-dev"}]
        )

    def change_cells(self):
        """One cell, or two that differ in their distro or in their archs."""
        counts = self.random.choice([(1, 1), (1, 1), (1, 1), (2, 1), (1, 2)])
        self.distros = self.random.sample(["el9", "debian-12", "el10"], counts[0])
        self.archs = dict(self.random.sample([("a", ["80"]), ("b", ["90"]), ("both", ["80", "90"])], counts[1]))

    def change_debugging(self):
        self.lines, self.debuginfo = self.random.choice(["", "", "-lineinfo", "-G"]), self.random.random() < 0.4

    def change_recipe(self):
        self.recipe = self.random.choice(["make", "make", "make", "cmake"])

    def edit(self):
        """Change the source and the matrix, and return the names of the changes."""
        of_source = [self.write_header] * 3 + [self.remove_header, self.move_header, self.change_kernel]
        of_source += [self.add_source, self.move_or_remove_source, self.change_patch, self.change_assembly]
        of_matrix = [self.change_flags, self.bump_version, self.change_dependencies, self.change_cells]
        of_matrix += [self.change_debugging, self.change_recipe]
        edits = self.random.sample(of_source, self.random.randrange(3))
        edits += self.random.sample(of_matrix, self.random.randrange(not edits, 3))
        for edit in edits:
            edit()
        return [edit.__name__ for edit in edits]

    def matrix(self):
        package = {"name": "p", "version": self.version, "source": {"path": "tree"}, "recipe": self.recipe}
        package |= {"patches": self.patches, "extra_dependencies": self.dependencies}
        options = {"debuginfo": self.debuginfo}
        if self.recipe == "cmake":
            options["cmake"] = {"FLAGS": ";".join(self.flags), "LINES": self.lines, "GENCODE": "{gencode:;}"}
        else:
            options["make"] = {"FLAGS": " ".join(self.flags), "LINES": self.lines}
        return load_matrix(
            self.write_matrix(self.top, package, options=options, distros=self.distros, archs=self.archs)
        )

    def build_cells(self, cells=(), out="out", **options):
        results = build_cells(self.matrix(), cells, out=self.top / out, **options)
        for result in results:
            assert result.status == "ok", (
                result.error,
                (self.top / out / result.cell.id / "build.log").read_text()[-3000:],
            )
        return results

    def build(self):
        (result,) = self.build_cells()
        return result


@pytest.fixture(autouse=True)
def _cold(tmp_path, monkeypatch, warm_downloads):
    monkeypatch.setenv("CUKILN_CACHE", str(warm_downloads(tmp_path / "cache")))


def compiled(result):
    return {timing.label.split()[0] for timing in result.timings if not timing.cached} - {"PACKAGE"}


def test_after_any_edits_the_cached_build_equals_the_uncached_one(tmp_path, write_matrix):
    """CUKILN_TEST_EDITS asks for a longer run, and CUKILN_TEST_SEED for another."""
    project = Project(tmp_path / "p", write_matrix, int(os.environ.get("CUKILN_TEST_SEED", 1)))
    project.change_recipe()
    project.change_assembly()
    project.build()
    hits = 0
    for step in range(int(os.environ.get("CUKILN_TEST_EDITS", 3))):
        edits, ids = project.edit(), [cell.id for cell in project.matrix().cells]
        project.random.shuffle(ids)
        runs = project.random.choice([[ids], [[one] for one in ids]])  # together, or one after the other
        for cached in [result for cells in runs for result in project.build_cells(cells)]:
            (alone,) = project.build_cells([cached.cell.id], "uncached", cache=False)
            assert cached.packages == alone.packages, (step, edits)
            hits += any(timing.cached for timing in cached.timings)
            print(
                "step", step, cached.cell.id, project.recipe, *edits, "compiled:", *sorted(compiled(cached)), flush=True
            )
    assert hits


def test_a_new_dependency_shows_its_headers_to_a_cached_compile(tmp_path, write_matrix):
    """The toolchain has zstd in either case, for its own programs."""
    project = Project(tmp_path / "p", write_matrix)
    project.recipe = "make"
    (tmp_path / "p/tree/src/k.cu").unlink()
    project.build()
    project.change_dependencies()
    assert compiled(project.build()) == {"CXX"}


def test_a_static_library_gets_no_debuginfo_package_when_one_is_asked_for(tmp_path, write_matrix):
    project = Project(tmp_path / "p", write_matrix)
    project.debuginfo = True
    names = [path.name for path in (tmp_path / "p/out" / project.build().cell.id).glob("*.rpm")]
    assert any("-devel-" in name for name in names)
    assert not any("-debuginfo-" in name for name in names)


def test_a_project_can_write_only_to_its_own_part_of_the_cache(tmp_path, write_matrix):
    first, second = (Project(tmp_path / name, write_matrix) for name in ("first", "second"))
    right = first.build()
    before = {path: path.read_bytes() for path in cache_dir("compiles").rglob("*") if path.is_file()}
    second.write("CMakeLists.txt", f"execute_process(COMMAND sh -c [[rm -r /cache/*; echo x > /cache/x]])\n{CMAKE}")
    assert compiled(second.build()) == {"CXX"}  # nvcc's stages are shared all the same
    assert list(cache_dir("compiles").glob("*/*/x"))
    assert {path: path.read_bytes() for path in before} == before
    first.bump_version()
    assert compiled(right) == {"CUDA", "FATBIN", "HOST", "CXX"}
    assert compiled(first.build()) == set()


def test_the_result_names_the_headers_that_cost_most(tmp_path, write_matrix):
    project = Project(tmp_path / "p", write_matrix)
    project.recipe = "make"
    project.write("last/wrapper.h", "#include <map>\n")
    project.write("src/k.cu", '#include "wrapper.h"\n__global__ void k() {}\n')
    project.write("src/l.cu", "#include <map>\n__global__ void l() {}\n")
    library, wrapper = project.build().headers
    assert (Path(library.name).name, library.files, wrapper.name, wrapper.files) == ("map", 2, "last/wrapper.h", 1)
    assert library.size == pytest.approx(2 * wrapper.size, rel=0.01)


class Storage(BaseHTTPRequestHandler):
    """The protocol of ccache's HTTP storage."""

    def do_PUT(self):
        self.server.entries[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
        self.do_HEAD()

    def do_HEAD(self):
        self.send_response(200 if self.path in self.server.entries else 404)
        self.send_header("Content-Length", len(self.server.entries.get(self.path, b"")) * (self.command != "PUT"))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.entries.get(self.path, b""))

    def log_message(self, *_):
        pass


def test_a_remote_cache_over_http_serves_another_machine(tmp_path, write_matrix, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Storage) as server:
        server.entries = {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("CUKILN_REMOTE_CACHE", f"http://127.0.0.1:{server.server_port}/cache")
        first = Project(tmp_path / "first", write_matrix).build()
        shutil.rmtree(cache_dir("compiles"))
        second = Project(tmp_path / "second", write_matrix).build()
        server.shutdown()
    assert ("CUDA" in compiled(first), compiled(second), second.packages) == (True, {"CXX"}, first.packages)

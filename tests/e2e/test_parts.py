"""`build --part` and `build --parts` with real compilers, each run with an empty compile cache of its own."""

import pytest

from cukiln import build_cells, build_part, load_matrix

pytestmark = pytest.mark.e2e

# A configure check that must fail, and a generator that is linked from an archive.
MAKEFILE = """\
FLAGS := $(shell echo '#include <absent.h>' >probe.c; gcc -c probe.c 2>/dev/null && echo -DWRONG; rm -f probe.*)
libfill.so.1: fill.o host.o
\tnvcc -shared -Xlinker -soname=$@ $^ -o $@
%.o: %.c
\tgcc -MM $< >$*.d && grep -q $< $*.d && gcc $(FLAGS) -c $< -o $@
fill.o: fill.cu value.h
\tnvcc $(FLAGS) -c $< -o $@
host.o: value.h
value.h: generate.o answer.o
\tar rc libanswer.a answer.o && gcc generate.o -L. -lanswer -o generate && ./generate >$@
install:
\tcp libfill.so.1 $(PREFIX)/lib
"""
SOURCES = {
    "Makefile": MAKEFILE,
    "answer.h": "int answer(void);\n",
    "answer.c": '#include "answer.h"\nint answer(void) { return 42; }\n',
    "generate.c": '#include <stdio.h>\n#include "answer.h"\nint main() { printf("#define VALUE %d\\n", answer()); }\n',
    "fill.cu": '#include "value.h"\n__global__ void fill(int *x) { *x = VALUE; }\n',
    "host.c": '#include "value.h"\nint value(void) { return VALUE; }\n',
    "LICENSE": "Free\n",
}


def compiled(results):
    """The configure check fails, and so is never cached."""
    timings = [one for result in results for one in result.timings if not one.cached and "probe" not in one.label]
    return sorted(timing.label for timing in timings if timing.label.startswith(("CUDA", "HOST", "CXX")))


def test_parts_give_the_bytes_of_one_job(write_matrix, tmp_path, caplog):
    (tmp_path / "source").mkdir()
    for name, text in SOURCES.items():
        (tmp_path / "source" / name).write_text(text)
    package = {"name": "fill", "source": {"path": "source"}, "recipe": "make", "license": "MIT"}
    matrix = load_matrix(write_matrix(package=package, archs="80 86"))

    def build(out, **more):
        results = build_cells(matrix, out=tmp_path / out, cache=False, **more)
        assert [result.status for result in results] == ["ok"]
        return results

    done = [build_part(matrix, f"{number}/2", out=tmp_path / "parts", cache=False) for number in (1, 2)]
    # The file's two archs are apart, and the generator is no one's share.
    assert [(part.shares[0].units, part.shares[0].of, part.exit_code) for part in done] == [(1, 3, 0), (2, 3, 0)]
    assert ["sm_86 fill.cu" in part.shares[0].log.read_text() for part in done] == [True, False]
    whole, joined = build("one"), build("last", parts=tmp_path / "parts")
    assert (compiled(joined), joined[0].packages, "warning" in caplog.text) == ([], whole[0].packages, False)

    done[1].file.write_bytes(done[1].file.read_bytes()[:-100])
    lacking = build("lacking", parts=tmp_path / "parts")
    assert (compiled(lacking), lacking[0].packages) == (["CUDA sm_80 fill.cu", "CXX host.c"], whole[0].packages)
    assert "is damaged" in caplog.text and "lacks part 2/2" in caplog.text

"""Sources that share their headers, through the real cicc and cudafe++."""

import pytest

pytestmark = pytest.mark.e2e

COMMON = """#pragma once
#include <cassert>
static int unused_in_header;
__device__ inline float twice(float x) { int unused_in_function; return 2 * x; }
"""
CODE = """
static int unused_in_source;
namespace { __device__ int count; __global__ void k(float *p) { assert(*p > NUMBER); *p = twice(*p) + count; } }
void NAME(float *p) { k<<<1, 1>>>(p); }
"""
STARTS = {"a": '#include "common.h"', "b": '// a licence\n\n#include "common.h"', "c": '#include "c.h"'}


@pytest.mark.parametrize("flags", ["", "-lineinfo -dc -Xcompiler -g"])
def test_a_forked_compile_equals_one_that_ran_alone(empty_tree, flags):
    together, alone = trees = [empty_tree(name) for name in ("together", "alone")]
    sources = {f"{name}.cu": start + CODE for name, start in STARTS.items()}
    for tree in trees:
        tree.write(
            sources | {"common.h": COMMON, "c.h": '#pragma once\n#include "common.h"\nstatic int also_unused;\n'}
        )
    script = [
        f"nvcc -arch=sm_80 {flags} -DNAME={name} -DNUMBER={ord(name)} -c {name}.cu 2>{name}.log" for name in "abc"
    ]
    together.run("; ".join([*script, "ls .kit/actions/*/socket > snapshots"]))
    assert len((together.source / "snapshots").read_text().split()) == 2  # of cicc and of cudafe++
    alone.run(script[2])
    for file in ("c.o", "c.log"):
        assert (together.source / file).read_bytes() == (alone.source / file).read_bytes()
    ours = (together.source / "c.log").read_text()
    alone.run(script[2], plain=True)
    theirs = (alone.source / "c.log").read_text()

    def warnings(log):
        return {line.rpartition("/")[2].removeprefix("[sm_80] ") for line in log.splitlines() if "warning #" in line}

    assert warnings(ours) == warnings(theirs)
    assert len(warnings(ours)) == 2

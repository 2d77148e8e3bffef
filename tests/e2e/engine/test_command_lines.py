"""Command lines drawn from the option table give what plain nvcc gives: exit code, files, GPU code and dependencies.

CUKILN_TEST_COMMANDS asks for more draws, CUKILN_TEST_SEED for others, and CUKILN_TEST_CUDA for another toolkit.
"""

import os
import random
import re
import shlex
import shutil

import pytest

from cukiln.audit import audit
from cukiln.kit.compiler.options import GCC, NVCC, Role

pytestmark = pytest.mark.e2e

FILES = {
    "src/a.cu": """#include "near.h"
#include <far.h>
#if defined __CUDA_ARCH__ && __CUDA_ARCH__ >= 900
#include "hopper only.h"
#endif
#ifndef STEP
#define STEP 1
#endif
#ifndef TEXT
#define TEXT "none"
#endif
extern "C" __global__ void k(float *p) { p[threadIdx.x] = p[0] / p[1] * NEAR + FAR + STEP + sizeof(TEXT); }
void run(float *p) { k<<<1, 32>>>(p); }
int main() { return 0; }
""",
    "src/near.h": "#define NEAR 2\n",
    "src/hopper only.h": "#define STEP 90\n",
    "src/b.cpp": "int plain() { return 1; }\n",
    "include/far.h": "#define FAR 3\n",
    "include/forced.h": "#undef STEP\n#define STEP 5\n",
    "other/far.h": "#define FAR 4\n",
    "other/fatbinary_section.h": "#include_next <fatbinary_section.h>\n",
    "host.rsp": "'-DSTEP=8' -O1\n",
    "out/keep": "",
}
BOOLEANS = "-rdc -ftz -prec-div -prec-sqrt -fmad -brief-diag -static-global-template-stub -device-stack-protector"
# Values for the options that take one. An option that the toolkit does not know must fail as it does in plain nvcc.
VALUES = {
    **{name: ["true", "false"] for name in [*BOOLEANS.split(), "-device-entity-has-hidden-visibility"]},
    **{name: ["177", "177,550"] for name in ("-diag-error", "-diag-suppress", "-diag-warn")},
    **{name: ["1", "2"] for name in ("-t", "-split-compile", "-split-compile-extended", "-frandom-seed")},
    **{name: ["out"] for name in ("-odir", "-keep-dir", "-L")},
    **{name: ["other", "other,include"] for name in ("-I", "-isystem")},
    **{name: ["900"] for name in ("-ftemplate-depth", "-ftemplate-backtrace-limit")},
    "-o": ["out/x.o", "y.cu.o", "out/two words"],
    "-x": ["cu"],
    "-D": ["STEP=7", 'TEXT="a b"', "STEP=2,OTHER", "PATH_OF=/build/one/x"],
    "-U": ["STEP", "NDEBUG"],
    "-include": ["forced.h", "include/forced.h"],
    "-MF": ["out/named.d"],
    "-MT": ["target", "two targets"],
    "-ccbin": ["g++", "gcc", "/opt/compilers/bin/g++"],
    "-l": ["m"],
    "-Xlinker": ["-z,now"],
    "-Xnvlink": ["--suppress-stack-size-warning"],
    "-cudart": ["shared", "static"],
    "-cudadevrt": ["static"],
    "-O": ["0", "3"],
    "-Ofc": ["min"],
    "-dopt": ["on"],
    "-std": ["c++17", "c++20"],
    "-m": ["64"],
    "-e": ["k"],
    "-Xptxas": ["-v", "-O1,-dlcm=cg"],
    "-Xcicc": ["-O1"],
    "-Xcudafe": ["--diag_suppress=177"],
    "-Xfatbin": ["-compress-all"],
    "-maxrregcount": ["32"],
    "-default-stream": ["per-thread"],
    "-jtd": ["50"],
    "-compress-mode": ["size"],
    "-sanitize": ["memcheck"],
    "-Werror": ["all-warnings", "cross-execution-space-call"],
    "-opt-info": ["inline"],
    "-time": ["out/times.csv"],
}
HOST_VALUES = {
    **{name: ["other"] for name in ("-I", "-isystem", "-iquote", "-idirafter")},
    **{name: ["forced.h", "include/forced.h"] for name in ("-include", "-imacros")},
    "-D": ["STEP=6"],
    "-U": ["STEP"],
    "-Wp,-D": ["STEP=4"],
    "-g": ["", "1", "3", "0"],
    "-gz": [""],
    "-O": ["2", "s"],
    "-f": ["PIC", "openmp", "visibility=hidden", "no-exceptions"],
    "-flto": ["", "=auto"],
    "-m": ["avx2"],
    "-march=": ["x86-64", "native"],
    "-W": ["all", "extra"],
    "-Wa,": ["--noexecstack"],
    "--param": ["ssp-buffer-size=4"],
    "-ffile-prefix-map=": ["/build=."],
    "-fsanitize=": ["undefined"],
    "-pthread": [""],
    "-pipe": [""],
    "-MD": [""],
    "-fstack-usage": [""],
    "-gsplit-dwarf": [""],
}
# For Windows or QNX, for a link that takes a script, or to name another installation's files.
NOT_DRAWN = "-idp -ddp -dp -ldir -target-dir -arbin -Xarchive -run-args -hls -fdevice-time-trace"
OWN_DRAW = (Role.MODE, Role.QUERY, Role.ARCH, Role.RESPONSE_FILE, Role.HOST_FLAGS)
OTHERS = {option.name: option for option in NVCC.values() if option.role not in OWN_DRAW}
MODES = [name for name, option in NVCC.items() if option.role is Role.MODE and name == option.name and name != "-run"]
ARCHS = [
    [],
    [("-arch", "sm_80")],
    [("-arch", "sm_90a")],
    [("-arch", "compute_80"), ("-code", "sm_80,sm_86")],
    [("-gencode", "arch=compute_80,code=sm_80"), ("-gencode", "arch=compute_90,code=[sm_90,compute_90]")],
]


def spelled(draw, name, value=None, table=NVCC):
    """An option in any of its spellings."""
    option = table[name]
    name = draw.choice([other for other, one in table.items() if one == option])
    if not option.arity or option.arity == "*":
        return [name + (value or "")]
    forms = [[name, value]] + [[f"{name}={value}"]] * (table is NVCC or name.startswith("--"))
    return draw.choice(forms + [[name + value]] * (option.arity == "+" and not name.startswith("--")))


def draw_options(draw):
    """Each entry is one option's words."""
    mode = draw.choice(MODES) if draw.random() < 0.4 else draw.choice(["-c", "-c", "-dc"])
    archs = draw.choice(ARCHS if mode in ("-c", "-dc", "-dw", "-fatbin", "-link") else ARCHS[:3])
    names = draw.sample(sorted(OTHERS.keys() - set(NOT_DRAWN.split())), draw.randrange(5))
    names += [name for name in ("-o", "-MF", "-MT", "-MP", "-D", "-lineinfo", "-t") if draw.random() < 0.25]
    names += draw.choice([[], ["-MD"], ["-MMD"]]) + ["-dlto"] * (mode in ("-dc", "-ltoir") and draw.random() < 0.4)
    options = [spelled(draw, mode), *(spelled(draw, *arch) for arch in archs), spelled(draw, "-I", "include")]
    for name in dict.fromkeys(names):
        options.append(spelled(draw, name, draw.choice(VALUES[name]) if OTHERS[name].arity else None))
    for name in draw.sample(sorted(HOST_VALUES), draw.randrange(3)):
        words = spelled(draw, name, draw.choice(HOST_VALUES[name]), GCC) if draw.random() < 0.9 else ["@host.rsp"]
        options.append(spelled(draw, "-Xcompiler", draw.choice(", ").join(w.replace(",", "\\,") for w in words)))
    draw.shuffle(options)
    # With threads, plain nvcc's two sources would race for one dependency file.
    return options, ["src/b.cpp"] * (mode in ("-link", "-lib", "-dlink") and "-t" not in names)


def draw_script(draw):
    """A call whose options are spread over its words, an options file and nvcc's two variables."""
    options, more_sources = draw_options(draw)
    places = {"words": [], "file": [], "NVCC_PREPEND_FLAGS": [], "NVCC_APPEND_FLAGS": []}
    for words in options:
        place = draw.choices(list(places), [6, 2, 1, 1])[0]
        places["words" if place.startswith("NVCC") and " " in "".join(words) else place] += words
    escaped = (word.replace("\\", "\\\\").replace('"', '\\\\\\"') for word in places["file"])
    text = "\n".join(f'"{word}"' if " " in word else word for word in escaped)
    words = [*places["words"], *(spelled(draw, "-optf", "options") if text else [])]
    variables = [f"{name}={shlex.quote(' '.join(places[name]))}" for name in places if "NVCC" in name and places[name]]
    source = draw.choice(["src/a.cu", "$PWD/src/a.cu"])
    call = " ".join([*variables, "nvcc", shlex.join(words), source, *more_sources])
    return f"printf %s {shlex.quote(text)} > options; {call} > stdout 2> .messages && echo 0 > code || echo $? > code"


def outcome(tree):
    """The exit code, and of each file that the call made, what must be equal. The files are then removed."""
    made, code = {}, int((tree.source / "code").read_text())
    for path in sorted(tree.source.rglob("*")):
        name = str(path.relative_to(tree.source))
        if path.is_file() and name not in FILES and not name.startswith("."):
            data = path.read_bytes()
            if data.startswith((b"\x7fELF", b"\x50\xed\x55\xba", b"!<arch>")):
                made[name] = {(k.name, k.arch, k.digest) for k in audit([path]).kernels if k.code == "sass"}
            elif data.startswith(b"//\n// Generated by NVIDIA"):
                made[name] = re.findall(rb"(?m)^\t[a-z].*;$", data)  # the instructions of PTX
            else:
                made[name] = data if name.endswith(".d") and b"cudafe1" not in data else None
            path.unlink()
    return code, {} if code else made


def test_every_option_with_a_value_can_be_drawn():
    assert {name for name, option in OTHERS.items() if option.arity} == {*VALUES, *NOT_DRAWN.split()}


@pytest.mark.parametrize("number", range(int(os.environ.get("CUKILN_TEST_COMMANDS", 4))))
def test_the_engine_gives_what_plain_nvcc_gives(empty_tree, number):
    script = draw_script(random.Random(f"{os.environ.get('CUKILN_TEST_SEED', 1)} {number}"))
    tree = empty_tree("tree")
    tree.write(FILES)
    tree.run(script, plain=True)
    wanted = outcome(tree)
    tree.run(script)
    said = (tree.source / ".messages").read_text(errors="replace")
    assert outcome(tree) == wanted, f"{script}\n{said}"
    if stored := tree.stored():
        tree.run(script)
        assert outcome(tree) == wanted, f"from the cache: {script}"
    print("exit code", wanted[0], "cached" if stored else "uncached")
    assert not list(tree.source.glob(".stages*"))
    shutil.rmtree(tree.cache)

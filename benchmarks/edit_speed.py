"""Time a small edit of a project with many files, which shows cukiln's own cost. Run it on an idle machine.

python benchmarks/edit_speed.py --files 200 2000 --headers 10000 --beside OTHER/.venv/bin/cukiln
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import yaml
from upstream import Cost, show

from cukiln.common.cache import STORE, cache_dir
from cukiln.kit.process import Processes

GEMM = Path(__file__).parent.parent / "examples/gemm"
MORE = """
enable_language(C)
file(GLOB small ${PROJECT_SOURCE_DIR}/small/*.c)
target_sources(gemm PRIVATE ${small})
"""


def write_project(top: Path, files: int, headers: int) -> None:
    """The gemm example, with so many more small C files and installed headers."""
    shutil.copytree(GEMM, top, ignore=shutil.ignore_patterns("out", "matrix.lock"))
    matrix = yaml.load((top / "matrix.yaml").read_bytes(), yaml.BaseLoader)
    del matrix["test"]  # an older release does not know it
    (top / "matrix.yaml").write_text(json.dumps(matrix))
    with (top / "CMakeLists.txt").open("a") as file:
        file.write(MORE)
    texts = {f"small/f{n}.c": f'#include <stdio.h>\nint f{n}(void) {{ return puts("{n}"); }}\n' for n in range(files)}
    for n in range(headers):
        texts[f"include/many/d{n // 100}/h{n}.h"] = f"#pragma once\n#include <stddef.h>\nsize_t h{n}(void);\n"
    for name, text in texts.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)


def measure(cukiln: list[str], work: Path, files: int, headers: int) -> None:
    project, store = work / "project", work / "cache" / STORE
    write_project(project, files, headers)
    store.mkdir(parents=True)
    for area in ("downloads", "toolchains"):
        (store / area).symlink_to(cache_dir(area))

    def build(label: str) -> None:
        env = os.environ | {"CUKILN_CACHE": str(store.parent)}
        show(f"  {label}", Cost.of(Processes().run([*cukiln, "build"], cwd=project, env=env)))

    build("cold")
    with (project / "small/f0.c").open("a") as file:
        file.write("int added;\n")
    build("one file edited")
    build("nothing changed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[200])
    parser.add_argument("--headers", type=int, default=10_000)
    parser.add_argument("--beside", help="the command of another release of cukiln")
    args = parser.parse_args()
    for files in args.files:
        for command in filter(all, [[sys.executable, "-m", "cukiln"], [args.beside]]):
            print(f"{command[-1]}, {files} files, {args.headers} headers", flush=True)
            with tempfile.TemporaryDirectory() as work:
                measure(command, Path(work), files, args.headers)


if __name__ == "__main__":
    main()

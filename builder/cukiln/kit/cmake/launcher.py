"""What CMake puts in front of every compiler: ccache, and behind it, for a miss, this module as a program."""

from __future__ import annotations

import os
import pkgutil
import shlex
import sys
from pathlib import Path

from ..description import WORK, toolchain_id
from ..nvcc import SOURCE_ROOT
from ..process import Outcome, Processes
from ..steps import sha256, write_once
from . import replay
from .memory import Budget

SCRIPT = WORK / "compile"


def prepare(memory: int) -> str:
    """Write the launcher, and return what CMake is to call."""
    root, kit = Path.cwd(), Path(__file__).absolute().parents[2]
    python = shlex.join([sys.executable, "-B", "-s", "-m", __name__, str(root)])
    SCRIPT.unlink(missing_ok=True)
    write_once(SCRIPT, f'#!/bin/sh\nPYTHONPATH={shlex.quote(str(kit))} exec {python} "$@"\n').chmod(0o755)
    Budget(root / WORK).reset(memory)
    return "ccache" if toolchain_id() else str(root / SCRIPT)


def environment() -> dict[str, str]:
    """The variables for CMake and all that it starts."""
    root = Path.cwd()
    # Git must not find a repository above the source, whose commit would end up in the binaries.
    variables = {**os.environ, "GIT_CEILING_DIRECTORIES": str(root.parent)}
    if not toolchain_id():
        return variables
    code = sha256(b"".join(pkgutil.get_data(__package__, name) or b"" for name in ("launcher.py", "replay.py")))
    variables.pop("CCACHE_NODIRECT", None)
    return {
        **variables,
        "CCACHE_PREFIX": str(root / SCRIPT),
        "CCACHE_COMPILERTYPE": "auto",
        "CCACHE_COMPILERCHECK": f"string:{toolchain_id()}{code}",
        "CCACHE_BASEDIR": str(root),
        # The dependency file names the headers of every arch; `nvcc -E` would show those of one.
        "CCACHE_DEPEND": "1",
        "CCACHE_SLOPPINESS": "locale,include_file_ctime,include_file_mtime",
    }


def _compile(root: Path, command: list[str]) -> Outcome:
    path_map = f"-ffile-prefix-map={root}={SOURCE_ROOT}"
    if Path(command[0]).name == "nvcc":
        return replay.run([*command, f"-Xcompiler={path_map}"], root)
    return Processes().run([*command, path_map])


def main() -> None:
    root, command = Path(sys.argv[1]), sys.argv[2:]
    outcome = Budget(root / WORK).run(lambda: _compile(root, command))
    sys.stderr.write(outcome.output)
    sys.exit(outcome.code)


if __name__ == "__main__":
    main()

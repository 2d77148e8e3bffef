"""The compilers that a build sees: a stand-in toolkit whose nvcc is the engine, and a launcher for each name of GCC."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from ..cpu import this_cpu
from ..description import WORK, tool
from ..driver import DRIVER_LIBRARY
from .command import is_gcc, is_nvcc

TARGET = this_cpu().toolkit
KIT = Path(__file__).absolute().parents[2]  # kit.pyz, or the directory that holds the package
# Under the source root:
LAUNCHER = WORK / "compile"  # takes any compiler and its arguments
LAUNCHERS = WORK / "bin"  # one for each name of GCC
STUBS = WORK / "stubs"  # the driver's stubs under their sonames, which the toolkit does not give them
_MARK = ".launchers"  # a file in each directory whose compilers are launchers
REPLAY_SOCKET = "replay"  # in KIT_TEMP
# A launcher's first step (see engine/replay.py). It imports only what is built into Python, for a quick start.
_REPLAY = f"""
import _socket, marshal, posix, sys
posix.umask(umask := posix.umask(0))
words = [word.encode(sys.getfilesystemencoding(), "surrogateescape") for word in sys.argv[1:]]
server = _socket.socket(_socket.AF_UNIX)
try:
    server.connect(posix.environ[b"KIT_TEMP"] + b"/{REPLAY_SOCKET}")
    server.sendall(marshal.dumps((words, posix.environ, posix.getcwdb(), umask)))
    server.shutdown(_socket.SHUT_WR)
    if answer := b"".join(iter(lambda: server.recv(1 << 16), b"")):
        sys.stderr.buffer.write(answer[1:])
        sys.stderr.flush()
        posix._exit(0)
except (KeyError, OSError):
    pass
server.close()
"""


def launcher_script(python: str, kit: str, compiler: str = "", **defaults: str) -> str:
    """A shell script that passes its arguments to the engine. `defaults` are for callers that clear the environment."""
    code = "import sys; " if is_nvcc(compiler) else _REPLAY
    code += f"sys.path.insert(0, {kit!r}); from kit.engine.call import main; main()"
    settings = "".join(f'[ "${name}" ] || export {name}={shlex.quote(value)}\n' for name, value in defaults.items())
    command = [python, "-I", "-S", "-B", "-c", code, *filter(None, [compiler])]
    return f'#!/bin/sh\n{settings}exec {shlex.join(command)} "$@"\n'


def write_script(path: Path, text: str) -> None:
    path.unlink(missing_ok=True)
    path.write_bytes(os.fsencode(text))
    path.chmod(0o755)


def lay_out(home: Path, real: Path, entries: Iterable[str], target: str = TARGET) -> None:
    """Make a toolkit in NVIDIA's layout at `home`, of links to these entries of `real`."""
    links = {name: real / name for name in entries if name != "bin"}
    if "targets" in links:  # conda-forge's toolkit has its headers and libraries only there
        links |= {"include": Path(target, "include"), "lib": Path(target, "lib"), "lib64": Path(target, "lib")}
    (home / "bin").mkdir(parents=True)
    for name, place in links.items():
        (home / name).symlink_to(place)


def is_launcher(program: str) -> bool:
    return "/" in program and Path(program).with_name(_MARK).exists()


def plain_path() -> str:
    """PATH without the launchers or distros' ccache links, which would cache twice and break nvcc's probe."""
    entries = os.environ.get("PATH", os.defpath).split(":")
    return ":".join(one for one in entries if "ccache" not in Path(one).parts[-2:] and not Path(one, _MARK).exists())


def located(program: str) -> str:
    """The real program, never its launcher. Symbolic links are not resolved, or nvcc would not find its toolkit."""
    name = Path(program).name if is_launcher(program) else program
    return shutil.which(name, path=plain_path()) or name


def c_compiler() -> str:
    return located(tool("CC", tool("CXX", "g++").replace("g++", "gcc")))


def cxx_compiler() -> str:
    return located(tool("CXX", "g++"))


def cuda_compiler() -> str:
    return located(tool("NVCC", "nvcc"))


def is_intercepted() -> bool:
    """Whether the installed nvcc is the engine already, as it is on the `local` back end."""
    return "KIT_NVCC" in os.environ


def installed() -> Path:
    return Path("/usr/local/cuda").resolve() if is_intercepted() else Path(cuda_compiler()).resolve().parents[1]


def home(root: Path | None = None) -> Path:
    """The build's CUDA_HOME. A stand-in is placed beside the source, since Meson refuses an absolute path inside it."""
    if is_intercepted():
        return installed()
    root = root or Path(os.environ.get("KIT_SOURCE", ".")).absolute()
    return root.with_name(f".{root.name}.cuda") if os.access(root.parent, os.W_OK) else root / WORK / "cuda"


def link_stubs(directory: Path) -> Path:
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    for stub in installed().glob(f"{TARGET}/lib/stubs/*.so"):
        if re.match(DRIVER_LIBRARY, stub.name):
            (directory / f"{stub.name}.1").symlink_to(stub)
    return directory


def stand_in(root: Path, defaults: dict[str, str]) -> dict[str, str]:
    """Put the engine in front of every compiler, and return the variables by which a build finds them."""

    def write(path: Path, compiler: str = "") -> None:
        write_script(path, launcher_script(sys.executable, str(KIT), compiler, **defaults))

    shown, real, launchers = home(root), installed(), root / LAUNCHERS
    shutil.rmtree(launchers, ignore_errors=True)
    launchers.mkdir(parents=True)
    (launchers / _MARK).touch()
    write(root / LAUNCHER)
    for directory in filter(Path.is_dir, map(Path, filter(os.path.isabs, plain_path().split(":")))):
        for name in filter(is_gcc, os.listdir(directory)):  # noqa: PTH208 (thousands of names)
            write(launchers / name, located(name))
    if shown != real:
        shutil.rmtree(shown, ignore_errors=True)
        lay_out(shown, real, (str(entry.relative_to(real)) for entry in [*real.iterdir(), *real.glob("bin/*")]))
        (shown / "bin" / _MARK).touch()
        write(shown / "bin/nvcc", str(real / "bin/nvcc"))
    return {
        "PATH": f"{launchers}:{shown / 'bin'}:{plain_path()}",
        "CUDA_HOME": str(shown),
        # FindCUDA takes nvcc from one variable and the libraries from the other, so its exports get the real library
        # paths.
        "CUDA_NVCC_EXECUTABLE": str(shown / "bin/nvcc"),
        "CUDA_BIN_PATH": str(real),
    }

"""Where downloads, toolchains, compile results, failed builds and scratch space live."""

import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from cukiln.common.files import replacing
from cukiln.errors import InputError, MachineError

# Everything is in one subdirectory, so CUKILN_CACHE may name a directory that has other files in it.
STORE = "cukiln-store-1"
SOURCES = "downloads/sources"
FAILED = "failed"
DEFAULT_SIZE = "20G"
_SIZE = "size"  # a file in each kept tree with its size, so that trimming need not walk the tree


def cache_dir(area: str) -> Path:
    try:
        top = Path(os.environ.get("CUKILN_CACHE") or platformdirs.user_cache_dir("cukiln")).expanduser()
        (top / STORE / area).mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError) as error:  # the latter if the user has no home directory
        raise MachineError(
            f"the cache is not usable: {error}", "set CUKILN_CACHE to a directory where you may write and run programs"
        ) from None
    return (top / STORE / area).resolve()


def size_limit() -> int:
    """The size limit for compiles, source copies and kept trees, in bytes; 0 for none. It is written as in ccache."""
    text = os.environ.get("CUKILN_CACHE_SIZE") or DEFAULT_SIZE
    size = re.fullmatch(r"(\d{1,20}(?:\.\d*)?|\.\d+) *(?:([KMGT])(I?)B?)?", text.strip().upper(), re.ASCII)
    if not size:
        raise InputError(f"CUKILN_CACHE_SIZE={text!r} is not a size", "write it like 20G, 500M or 8GiB; 0 is no limit")
    base = 1000 if size[2] and not size[3] else 1024
    return int(float(size[1]) * base ** " KMGT".index(size[2] or "G"))


def sources_lock() -> FileLock:
    """The lock to take while adding, opening or removing a cached source."""
    return FileLock(cache_dir(SOURCES) / "sources.lock")


def hold(path: Path, until: ExitStack) -> None:
    """Mark a cached source or a kept tree as just used, and stop every run from removing it until the stack closes."""
    until.enter_context(_locked(path, fcntl.LOCK_SH))
    os.utime(path)


@contextmanager
def _locked(path: Path, how: int) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


def remove_unless_held(path: Path) -> bool:
    """Remove a source copy, and say whether it is gone."""
    with sources_lock(), suppress(BlockingIOError, FileNotFoundError), _locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
        path.unlink()
    return not path.exists()


def remove_tree_unless_held(tree: Path) -> bool:
    """Remove a kept tree, and say whether it is gone."""
    with suppress(BlockingIOError, FileNotFoundError, PermissionError), _locked(tree, fcntl.LOCK_EX | fcntl.LOCK_NB):
        (tree / _SIZE).unlink(missing_ok=True)
        remove_tree(tree)
    return not tree.exists()


def remove_tree(top: Path) -> None:
    """Remove a build's directory, even if the build took away the permissions on some subdirectories."""
    shutil.rmtree(top, ignore_errors=True)
    if top.exists():
        _open_up(top)
        shutil.rmtree(top, ignore_errors=True)


def _open_up(top: Path) -> None:
    for parent, directories, _ in os.walk(top):
        for path in (Path(parent, name) for name in directories):
            with suppress(OSError):
                if not path.is_symlink():
                    path.chmod(0o700)


def measure_tree(tree: Path) -> None:
    """Record the size of a kept tree. This also marks it as complete."""
    with replacing(tree / _SIZE) as partial:
        partial.write_text(str(sum(size for _, size, _ in _files_in(tree))), encoding="ascii")


def is_whole_tree(tree: Path) -> bool:
    """Whether a kept tree is complete. A run may have been killed while it was storing or removing the tree."""
    return (tree / _SIZE).exists()


def _trees() -> Iterator[tuple[int, int, str]]:
    """The time, size and path of each kept tree."""
    for tree in cache_dir(FAILED).iterdir():
        with suppress(FileNotFoundError, PermissionError):
            try:
                size = int((tree / _SIZE).read_bytes())
            except (OSError, ValueError):
                size = sum(size for _, size, _ in _files_in(tree))
            yield tree.stat().st_mtime_ns, size, str(tree)


def trim(limit: int) -> None:
    """Remove the least recently used compiles, source copies and kept trees, until the rest fits the limit."""
    if not limit:
        return
    sources = cache_dir(SOURCES)
    files = [file for top in (cache_dir("compiles"), sources) for file in _files_in(top)]
    # Remove a tree that exceeds the limit by itself first, so that it does not evict everything else.
    files += [(time * (size <= limit), size, name) for time, size, name in _trees()]
    removers = {sources: remove_unless_held, cache_dir(FAILED): remove_tree_unless_held}
    excess = sum(size for _, size, _ in files) - limit
    for _, size, name in sorted(files):
        if excess <= 0:
            break
        with suppress(PermissionError):  # another user's, in a shared cache
            if (path := Path(name)).parent not in removers:
                path.unlink(missing_ok=True)
            elif not removers[path.parent](path):
                continue
            excess -= size


def _files_in(top: Path | str) -> Iterator[tuple[int, int, str]]:
    """The time, size and path of each file. Other runs add and remove them meanwhile."""
    with suppress(FileNotFoundError, PermissionError), os.scandir(top) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _files_in(entry.path)
            elif not entry.name.endswith(".lock"):
                with suppress(FileNotFoundError):
                    status = entry.stat(follow_symlinks=False)
                    yield status.st_mtime_ns, max(status.st_size, status.st_blocks * 512), entry.path


def _sweep(root: Path) -> int:
    """Remove the scratch directories of runs that were killed, and count the runs that are alive."""
    live = 0
    for left in root.glob("run-*"):
        try:
            # A run that ends removes its own directory, at any moment, even while FileLock makes sure that it exists.
            with suppress(FileNotFoundError, FileExistsError), FileLock(left / ".lock", timeout=0):
                remove_tree(left)
        except Timeout:
            live += 1
    return live


@contextmanager
def no_new_runs() -> Iterator[int]:
    """Block new runs from starting, and yield how many are running. A run is any process that has a scratch_dir."""
    root = cache_dir("scratch")
    with FileLock(root / ".lock"):
        yield _sweep(root)


@contextmanager
def scratch_dir() -> Iterator[Path]:
    """A directory for one run. What a killed run left behind is removed by the next."""
    with no_new_runs():
        path = Path(tempfile.mkdtemp(prefix="run-", dir=cache_dir("scratch")))
        in_use = FileLock(path / ".lock", thread_local=False)
        in_use.acquire()
    try:
        yield path
    finally:
        remove_tree(path)
        in_use.release()

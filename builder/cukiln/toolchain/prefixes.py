"""Detect damage to an installed directory, and repair it in place, because other runs may be using it.

A survey has a hash of every file. A file is hashed again only if its size, mtime or ctime changed; no program can
change a file and keep its ctime. A stamp is one hash of all those times, and shows quickly that nothing changed.
"""

import filecmp
import hashlib
import logging
import os
import shutil
import stat
from array import array
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from filelock import FileLock

from cukiln.common.files import file_sha256, replacing
from cukiln.common.text import clip


class State(msgspec.Struct, frozen=True, array_like=True, gc=False):
    mode: int
    content: str  # a file's hash, or a link's target
    touched: tuple[int, int, int]  # size, mtime and ctime


Survey = dict[str, State]  # by path in the directory


def installed(
    prefix: Path, make: Callable[[Path, set[str]], None], ignored: str | None = None, required: str | None = None
) -> Path:
    """Install a directory once, and repair it if it was damaged since or lacks the file `required`.

    `make` fills a directory that does not exist yet, and is told the damaged paths.
    """
    record, model, kept_stamp = (prefix.with_suffix(suffix) for suffix in (".json", ".new", ".stamp"))
    with FileLock(prefix.with_suffix(".lock")):
        if _is_untouched(prefix, kept_stamp):
            return prefix
        before = read_survey(record)
        # Taken first, so that a change during the survey is noticed next time.
        stamp = _stamp(prefix, os.fsencode("\0".join([".", *before])))
        now = survey(prefix, before, ignored) if before else {}
        if (damaged := differences(before, now)) or not before or (required and required not in before):
            if damaged:
                logging.getLogger(__name__).warning("repairing %s: %s", prefix, clip(", ".join(damaged), 200))
            shutil.rmtree(model, ignore_errors=True)
            make(model, set(damaged))
            repair(prefix, model)
            shutil.rmtree(model, ignore_errors=True)
            now = survey(prefix, {}, ignored)
        elif stamp:
            with replacing(kept_stamp) as partial:
                partial.write_bytes(stamp)
        if now != before:
            write_survey(record, now)
    return prefix


def survey(top: Path, before: Survey, ignored: str | None = None) -> Survey:
    """Hash every file under `top`, skipping anything named `ignored`."""
    found = {}
    for name, entry in _entries(str(top), "", ignored) if top.is_dir() else ():
        status = entry.stat(follow_symlinks=False)
        touched = status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if stat.S_ISDIR(status.st_mode):
            found[name] = State(stat.S_IFDIR, "", (0, 0, 0))
        elif (known := before.get(name)) and known.touched == touched:
            found[name] = known
        else:
            found[name] = State(status.st_mode, _content(Path(entry.path)), touched)
    return found


def _entries(directory: str, lead: str, ignored: str | None) -> Iterator[tuple[str, os.DirEntry[str]]]:
    with os.scandir(directory) as entries:
        for entry in entries:
            if entry.name != ignored:
                yield lead + entry.name, entry
                if entry.is_dir(follow_symlinks=False):
                    yield from _entries(entry.path, f"{lead}{entry.name}/", ignored)


def _content(path: Path) -> str:
    if path.is_symlink():
        return str(path.readlink())
    return file_sha256(path) if path.is_file() and os.access(path, os.R_OK) else ""


def differences(before: Survey, now: Survey) -> list[str]:
    """The paths that are missing, new or changed."""
    both = ((name, before[name], now[name]) for name in before.keys() & now.keys())
    changed = {name for name, old, new in both if old is not new and (old.mode, old.content) != (new.mode, new.content)}
    return sorted(changed | (before.keys() ^ now.keys()))


def read_survey(path: Path) -> Survey:
    """Read a stored survey. One that is missing or damaged counts as empty."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=Survey)
    except (FileNotFoundError, ValueError, msgspec.DecodeError):
        return {}


def write_survey(path: Path, states: Survey) -> None:
    with replacing(path) as partial:
        partial.write_bytes(msgspec.json.encode(states))


def _stamp(top: Path, names: bytes) -> bytes | None:
    """A hash of the times of these paths in `top`, followed by the paths. A new file changes its directory's time."""
    try:
        directory = os.open(top, os.O_RDONLY)
        try:
            times = [os.lstat(name, dir_fd=directory).st_ctime_ns for name in names.split(b"\0")]
        finally:
            os.close(directory)
    except OSError:
        return None
    return hashlib.sha256(array("q", times).tobytes() + names).digest() + names


def _is_untouched(top: Path, path: Path) -> bool:
    kept = path.read_bytes() if path.is_file() else b""
    return _stamp(top, kept[hashlib.sha256().digest_size :]) == kept


def repair(path: Path, model: Path) -> None:
    """Make `path` equal to `model` by moving over only the files that differ. Intact files are never touched."""
    if _is_directory(path) and _is_directory(model):
        names = {child.name for child in model.iterdir()}
        for stray in [child for child in path.iterdir() if child.name not in names]:
            _remove(stray)
        for name in names:
            repair(path / name, model / name)
    elif not _is_same(path, model):
        if _is_directory(path) or _is_directory(model):
            _remove(path)
        model.replace(path)


def _is_directory(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def _is_same(path: Path, model: Path) -> bool:
    if not os.path.lexists(path) or path.lstat().st_mode != model.lstat().st_mode:
        return False
    if path.is_symlink():
        return path.readlink() == model.readlink()
    return path.samefile(model) or filecmp.cmp(path, model, shallow=False)


def _remove(path: Path) -> None:
    if _is_directory(path):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)

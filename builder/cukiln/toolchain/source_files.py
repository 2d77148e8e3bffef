"""Choose the files of a source directory. They end up in a source package, and so become public.

In a git work tree, tracked files are taken. An untracked file is taken only if it is not ignored, hidden or part of a
build tree, and never if it is a private key. cukiln's own output is never taken, or a build would change its input.
"""

import logging
import os
import re
import stat
import subprocess
from collections import defaultdict
from collections.abc import Collection
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import msgspec

from cukiln.common.cache import STORE
from cukiln.common.files import MAX_RESULT
from cukiln.common.outdir import MANIFEST, PART_SUFFIX, OutDir
from cukiln.errors import InputError, MachineError
from cukiln.matrix.document import read_document
from cukiln.matrix.model import Matrix
from cukiln.toolchain.private_keys import holds_private_key

_MARKS = {
    "CMakeCache.txt": "holds a CMakeCache.txt",
    "pyvenv.cfg": "a virtual environment",
    "CACHEDIR.TAG": "a cache",
    MANIFEST: "in an output directory of cukiln",
}
_DEFAULT_OUTPUTS = ("out", "repo")  # of `build` and of `publish`
_REPORT_MARK = b'<meta name="generator" content="cukiln">'
# The keys that tell cukiln's JSON files from other programs' files of the same name.
_RECORDS = {"result.json": {"format", "cell", "cukiln"}, "published.json": {"format", "packages", "metadata"}}
_LOCK_KEYS = {"format", "date", "patches", "platforms"}
_MATRIX_KEYS = {"package", "cuda", "archs", "distros"}
# git sets these for its hooks, and they would point it at another repository.
_GIT_PLACES = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX|\w+_PATHSPECS)")
_SHOWN = 50


def run_git(directory: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    """Run git with the user's line-ending conversions, filters and file-system monitor turned off."""
    settings = ("-c", "core.autocrlf=false", "-c", "core.eol=lf", "-c", "core.fsmonitor=false")
    environment = {name: value for name, value in os.environ.items() if not _GIT_PLACES.fullmatch(name)}
    try:
        done = subprocess.run(
            ["git", *settings, "-C", str(directory), *arguments],
            capture_output=True,
            stdin=subprocess.DEVNULL,
            env=environment | {"LC_ALL": "C"},
            check=False,
        )
    except FileNotFoundError:
        raise MachineError("the source is in a git repository, and git is not installed", "install git") from None
    return subprocess.CompletedProcess(done.args, done.returncode, os.fsdecode(done.stdout), os.fsdecode(done.stderr))


class Chosen(NamedTuple):
    files: list[Path]  # with links and empty directories
    absent: dict[str, str]  # the commit of each submodule that is not checked out


def source_files(top: Path, matrix: Matrix, supplied: Collection[str] = ()) -> Chosen:
    """The files to pack. Anything left out that a build might need is logged, unless another source supplies it."""
    choice = _Choice(top, matrix, supplied)
    if _git_decides(top):
        choice.ask_git(top)
    else:
        choice.walk(top)
    _refuse_keys(choice.untracked_files, top)
    files = sorted(dict.fromkeys(choice.taken), key=attrgetter("parts"))
    log = logging.getLogger(__name__)
    for reason, paths in choice.left_out.items():
        log.warning("left out of the source (%s): %s", reason, _listed(sorted(paths), top))
    if lost := _lost_links(files, choice.links, top):
        log.warning("these links lead to nothing in the source: %s", _listed(lost, top))
    if not files:
        raise InputError(f"{matrix.path}: the source {top} has no file to pack", "add its files to git")
    return Chosen(files, choice.absent)


def _lost_links(files: list[Path], links: set[Path], top: Path) -> list[Path]:
    if not links:
        return []
    directories = {path.parent for path in files}
    packed = {*files, *(one for path in directories for one in (path, *path.parents) if one.is_relative_to(top))}
    return sorted(link for link in links if Path(os.path.realpath(link)) not in packed)


def check_single_file(path: Path) -> None:
    """Refuse a source that is a single file, if that file is a private key."""
    path = path.resolve()
    if _is_file(path) and not (_git_decides(path.parent) and path in _git_list(path.parent, "--cached")):
        _refuse_keys([path], path.parent)


def _refuse_keys(untracked: list[Path], top: Path) -> None:
    if keys := sorted(path for path in untracked if holds_private_key(path)):
        raise InputError(
            f"the source package would hold a private key: {_listed(keys, top)}",
            "move it away, or add it to .gitignore; if it is meant to be public, track it with git",
        )


def gitlinks(directory: Path) -> dict[Path, str]:
    """The commit that a work tree's index records for each of its submodules."""
    entries = re.findall(r"(?:^|\0)160000 (\w+) \d\t([^\0]*)", run_git(directory, "ls-files", "-z", "--stage").stdout)
    return {directory / name: commit for commit, name in entries}


def _listed(paths: list[Path], top: Path) -> str:
    names = [repr(str(path.relative_to(top)))[1:-1] for path in paths]
    return ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else "")


def _git_decides(directory: Path) -> bool:
    """Whether to ask git for a directory's files. Not if git ignores all of it, as with an unpacked download."""
    if not any(os.path.lexists(place / ".git") for place in (directory, *directory.parents)):
        return False
    if "not a git repository (or any" in run_git(directory, "rev-parse").stderr:
        return False
    if _git_list(directory, "--cached") or not _prefix(directory):
        return True
    return run_git(directory.parent, "check-ignore", "--quiet", f"./{directory.name}").returncode != 0


def _is_repository(directory: Path) -> bool:
    """Whether a directory is the top of a work tree. git ignores a `.git` directory that is not a repository."""
    return os.path.lexists(directory / ".git") and _git_decides(directory) and not _prefix(directory)


def _prefix(directory: Path) -> str:
    return run_git(directory, "rev-parse", "--show-prefix").stdout.strip()


def _git_list(directory: Path, *options: str) -> list[Path]:
    done = run_git(directory, "ls-files", "-z", "--exclude-standard", *options)
    # git only warns of a directory that it cannot read. Treat that as an error, or its files would silently be missing.
    if done.returncode or "could not open directory" in done.stderr:
        raise InputError(
            f"git cannot tell which files of {directory} are source: {done.stderr.strip()}",
            "repair the repository, or remove its .git",
        )
    return [directory / name for name in dict.fromkeys(done.stdout.split("\0")) if name]


class _Choice:
    def __init__(self, top: Path, matrix: Matrix, supplied: Collection[str]) -> None:
        self.top, self.supplied = top, supplied
        self.absent: dict[str, str] = {}
        self.taken: list[Path] = []
        self.links: set[Path] = set()  # among those taken, and so are:
        self.untracked_files: list[Path] = []
        self.left_out: dict[str, set[Path]] = defaultdict(set)  # by reason
        self._matrix = {matrix.path.resolve(), matrix.root.resolve() / matrix.path.with_suffix(".lock").name}
        self._default_outputs = {matrix.root.resolve() / name for name in _DEFAULT_OUTPUTS}
        self._written = cache(self._written_under)
        self._is_real = cache(_is_real)
        self._unwanted = cache(self._unwanted_part)

    def ask_git(self, directory: Path) -> None:
        """Take the files of a directory in a work tree, and of the repositories inside it."""
        others = _git_list(directory, "--others")
        commits = gitlinks(directory)
        for path in _git_list(directory, "--cached"):
            if path in commits and not _is_repository(path):
                if (name := str(path.relative_to(self.top))) in self.supplied:
                    continue
                self.absent[name] = commits[path]
            # A directory that has become a link would bring in the files of some other place.
            if not (mode := _mode(path)) or not self._is_real(path.parent):
                self.left_out["tracked, but not in the work tree"].add(path)
            elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                if not self._is_own(path, mode):
                    self._take(path, mode)
            elif _is_repository(path):
                self.ask_git(path)
            elif not any(other.is_relative_to(path) for other in others):  # else a directory has replaced a file
                self.left_out["a submodule that is not checked out"].add(path)
        for path in others:
            self._offer(path)  # a directory in this list is a repository of its own
        for path in _git_list(directory, "--others", "--directory"):
            if _is_empty_directory(path) and path != directory and not self._unwanted(path):
                self.left_out["an empty directory, which git cannot track"].add(path)

    def walk(self, directory: Path) -> None:
        children = sorted(directory.iterdir(), key=attrgetter("name"))
        for child in children:
            self._offer(child)
        if not children and directory != self.top:
            self.taken.append(directory)

    def _take(self, path: Path, mode: int) -> None:
        self.taken.append(path)
        if stat.S_ISLNK(mode):
            self.links.add(path)

    def _parts(self, path: Path) -> tuple[str, ...]:
        return path.parts[len(self.top.parts) :]

    def _offer(self, path: Path) -> None:
        mode = _mode(path)
        if self._is_own(path, mode) or not {".git", "__pycache__"}.isdisjoint(self._parts(path)):
            return
        is_directory = stat.S_ISDIR(mode)
        unwanted = self._unwanted(path) if is_directory or path.name.startswith(".") else self._unwanted(path.parent)
        # Mention an output directory only if it also contains files of the user's.
        if unwanted and not (is_directory and unwanted[0] == _MARKS[MANIFEST]):
            self.left_out[unwanted[0]].add(unwanted[1])
        elif is_directory and not unwanted and _is_repository(path):
            self.ask_git(path)
        elif is_directory:
            if not (unwanted and _is_empty_directory(path)):
                self.walk(path)
        elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
            self._take(path, mode)
            self.untracked_files += [path] if stat.S_ISREG(mode) else []
        else:
            self.left_out["not a file"].add(path)

    def _unwanted_part(self, path: Path) -> tuple[str, Path] | None:
        """Why an untracked path is left out, and the outermost directory to which that reason applies."""
        if path == self.top:
            return None
        if above := self._unwanted(path.parent):
            return above
        if path.name.startswith("."):
            return "hidden", path
        # It gets its manifest only when it is first used.
        if path in self._default_outputs and _is_empty_directory(path):
            return "empty, and named as cukiln's output", path
        marks = dict(_MARKS) if path.is_dir() and not path.is_symlink() else {}
        # `--out .` must not exclude the matrix's own directory.
        if any(file.is_relative_to(path) for file in self._matrix):
            marks.pop(MANIFEST, None)
        return next(((reason, path) for mark, reason in marks.items() if (path / mark).exists()), None)

    def _is_own(self, path: Path, mode: int) -> bool:
        parts, name = self._parts(path), path.name
        if path in self._matrix or STORE in parts or name.startswith(".cukiln-") or f"{PART_SUFFIX}." in f"{name}.":
            return True
        if stat.S_ISLNK(mode) and os.path.lexists(path / MANIFEST) and not self.top.is_relative_to(path.resolve()):
            return True  # an output directory on another disk
        written = self._written(parts[:-1])
        return written is None or name in written or _is_own_file(path)

    def _written_under(self, parts: tuple[str, ...]) -> set[str] | None:
        """What `_written_in` says of a directory, with the files that the directories above it list there."""
        above = self._written(parts[:-1]) if parts else set()
        if above is None or (own := _written_in(self.top, parts)) is None:
            return None
        return own | {name.partition("/")[2] for name in above if name.startswith(f"{parts[-1]}/")}


def _written_in(top: Path, parts: tuple[str, ...]) -> set[str] | None:
    """The files that cukiln wrote in a directory. None means all: a result or repository that lost its manifest."""
    directory = top.joinpath(*parts)
    if (directory / MANIFEST).is_file():
        return OutDir(directory).owned
    return None if parts and any(_has_keys(directory / name, keys) for name, keys in _RECORDS.items()) else set()


def _is_own_file(path: Path) -> bool:
    """Whether a file is a matrix, a lock or a report. They are recognised by content, whatever their names."""
    if (suffix := path.suffix) == ".lock":
        return _has_keys(path, _LOCK_KEYS)
    if suffix not in (".yaml", ".yml", ".html", ".htm") or not _is_file(path):
        return False
    if suffix.startswith(".htm"):
        with path.open("rb") as file:
            return _REPORT_MARK in file.read(200)
    try:
        pairs = read_document(path).value
    except InputError:
        return False
    return isinstance(pairs, tuple) and {str(key.value).lower() for key, _ in pairs} >= _MATRIX_KEYS


def _has_keys(path: Path, keys: set[str]) -> bool:
    if not _is_file(path) or path.stat().st_size > MAX_RESULT:
        return False
    try:
        text = path.read_text(encoding="utf-8-sig")
        return msgspec.json.decode(text, type=dict[str, msgspec.Raw]).keys() >= keys
    except (ValueError, RecursionError, msgspec.DecodeError):
        return False


def _mode(path: Path) -> int:
    """Its type and permissions, or 0 if nothing is there. A link is not followed."""
    try:
        return path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return 0


def _is_real(directory: Path) -> bool:
    return Path(os.path.realpath(directory)) == directory


def _is_file(path: Path) -> bool:
    return stat.S_ISREG(_mode(path))


def _is_empty_directory(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir() and not any(path.iterdir())

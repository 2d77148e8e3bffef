"""Find the release, edit the matrix, pin the new source, and try the patches. An error restores every file."""

import datetime
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from cukiln.bump.patches import Patch, try_patches
from cukiln.bump.spec import bumped_spec
from cukiln.bump.upstream import Move, find_move
from cukiln.common.files import rewrite
from cukiln.common.tags import is_same_version, parse_version
from cukiln.lock import lock_matrix
from cukiln.matrix.edit import MatrixText
from cukiln.matrix.load import load_matrix
from cukiln.matrix.model import Matrix, Package, Source, key_owners
from cukiln.matrix.support import BackendName
from cukiln.recipes import recipe_for
from cukiln.toolchain import sources
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.sources import PinnedSource, Wanted
from cukiln.toolchain.spec_text import main_tags, read_spec


class Bump(Struct, frozen=True):
    old: str  # upstream's versions; the same if nothing changed
    new: str
    version: str  # the package's, afterwards
    release: str
    files: tuple[str, ...] = ()  # that were changed
    patches: tuple[Patch, ...] = ()
    notes: tuple[str, ...] = ()  # what the user should check


def bump_matrix(matrix: Matrix, version: str | None = None, *, backend: BackendName = "local") -> Bump:
    """Move to a version or a tag, by default to the newest release. The toolchains in the lock stay as they are."""
    old, move = matrix.package, find_move(matrix, version)
    if is_same_version(move.old, move.new):
        return Bump(move.old, move.old, old.version, old.release)
    today = datetime.datetime.now(datetime.UTC).date()
    new = _moved(old, move)
    recipe_for(new).refuse(new, matrix.cells)
    lock_path = Lock(matrix).path  # a damaged lock is refused before anything is fetched
    files = [matrix.path, lock_path, *([matrix.locate(old.spec)] if old.spec else [])]
    with ExitStack() as stack:
        pin = _fetch(matrix, new, stack)
        new = replace(new, source=replace(new.source, sha256=pin.archive.sha256)) if pin else new
        before = stack.enter_context(_undoing(files))
        _edit_matrix(matrix, new, move, today)
        notes = [*_notes(old, new, move), *_edit_spec(matrix, new, today)]
        matrix = load_matrix(matrix.path, allow_outside=matrix.allow_outside)
        with Lock(matrix).in_use() as lock:
            lock.file.date = today
            if pin:
                lock.file.source = replace(pin, request=Wanted(matrix).request)
            lock.save()
            lock.source()
            lock.sources()
            patches = try_patches(lock)
        # A Python project's build requirements are read from its patched source.
        if all(patch.status == "applies" for patch in patches):
            lock_matrix(matrix, backend=backend)
    changed = tuple(str(path) for path in files if path.read_bytes() != before[path])
    return Bump(move.old, move.new, new.version, new.release, changed, tuple(patches), tuple(notes))


def _moved(package: Package, move: Move) -> Package:
    """The package after the move.

    If its version is not the source's, as for a library inside its bindings, only its release goes up.
    """
    if not is_same_version(package.version, move.old):
        release = int(re.split(r"\D", package.release)[0]) + 1
        return replace(package, source=move.source, release=str(release))
    version = move.new if re.fullmatch(r"[A-Za-z\d.+~]+", move.new) else str(parse_version(move.new) or move.new)
    extra = move.old.count(".") - package.version.count(".")  # CUTLASS 4.2.0 is 4.2.0.0 on PyPI
    return replace(
        package, source=move.source, release="1", version=re.sub(rf"(\.0){{0,{max(extra, 0)}}}$", "", version)
    )


def _fetch(matrix: Matrix, package: Package, use: ExitStack) -> PinnedSource | None:
    """Fetch a source whose hash the matrix states, to learn the new hash."""
    if not package.source.sha256:
        return None
    package = replace(package, source=replace(package.source, sha256=None))
    return sources.obtain(Wanted(replace(matrix, file=replace(matrix.file, package=package))), None, use)


@contextmanager
def _undoing(paths: list[Path]) -> Iterator[dict[Path, bytes | None]]:
    before = {path: path.read_bytes() if path.exists() else None for path in paths}
    try:
        yield before
    except BaseException:
        for path, data in before.items():
            if data is None:
                path.unlink(missing_ok=True)
            elif path.read_bytes() != data:
                rewrite(path, data)
        raise


def _edit_matrix(matrix: Matrix, new: Package, move: Move, today: datetime.date) -> None:
    old, text = matrix.package, MatrixText.read(matrix.path)
    for key in ("version", "release"):
        if getattr(new, key) != getattr(old, key):
            text.set(["package", key], getattr(new, key))
    for key in Source.__struct_fields__:
        if getattr(new.source, key) != getattr(old.source, key):
            text.set(["package", "source", key], getattr(new.source, key))
    has_entry = any((entry.version, entry.release) == (new.version, new.release) for entry in old.changelog)
    if old.recipe in key_owners()["changelog"] and not (old.spec or has_entry):
        change = f"Update to {new.version}" if new.version != old.version else f"Update the source to {move.new}"
        release = {} if new.release == "1" else {"release": new.release}
        entry = {"version": new.version, **release, "date": str(today), "changes": [change]}
        is_oldest_first = bool(old.changelog) and old.changelog[0].date < old.changelog[-1].date < today
        text.append(["package", "changelog"], entry, first=not is_oldest_first)
    text.save(matrix.path)


def _edit_spec(matrix: Matrix, new: Package, today: datetime.date) -> list[str]:
    """Edit a packager's own spec, or say what is left to do in it."""
    if not new.spec:
        return []
    path, stated = matrix.locate(new.spec), main_tags(read_spec(matrix)).get("version", "")
    if new.version == matrix.package.version:
        return [f"raise the Release in {new.spec}, unless it is %autorelease"]
    if text := bumped_spec(path.read_bytes().decode(), matrix.package.version, new.version, new.packager, today):
        rewrite(path, text.encode())
    elif "{{" not in stated:
        return [f"{new.spec} has `Version: {stated}`; set it to {new.version} by hand"]
    return []


def _notes(old: Package, new: Package, move: Move) -> Iterator[str]:
    before, after = parse_version(move.old), parse_version(move.new)
    if before and after and after < before:
        yield f"{move.new} is older than {move.old}, so no package manager will take it as an upgrade"
    if new.version == old.version:
        yield (
            f"package.version ({old.version}) differs from the source's version, so it was not changed; check "
            "that it is still right"
        )
    if recipe_for(new).makes_wheels and new.source == old.source:
        yield f"a wheel takes the project's own version; unless that comes from git, set it to {new.version} there too"
    if old.sources:
        yield f"package.sources was not changed; check it against what {move.new} needs"
    yield from recipe_for(new).notes(new)

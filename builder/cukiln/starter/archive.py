"""Start from a source archive, on this machine or on PyPI."""

import os
import re
import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cukiln.common.cache import scratch_dir
from cukiln.errors import InputError
from cukiln.starter.draft import Draft
from cukiln.toolchain.lockfile import Lock


def archive_source(origin: str, home: Path) -> dict[str, str] | None:
    """Return the `package.source` for an archive or a PyPI release, or None. Paths are relative to `home`."""
    path = Path(origin)
    if path.is_file():
        is_archive = re.search(r"\.(zip|tar|tar\.(gz|bz2|xz)|tgz|tbz2|txz)$", origin)
        return {"path": os.path.relpath(path.resolve(), home.resolve())} if is_archive else None
    return {"pypi": origin} if re.fullmatch(r"[\w.-]+==[\w.+!]+", origin) and not path.exists() else None


@contextmanager
def unpacked(source: dict[str, str], file: Path) -> Iterator[Path]:
    """Unpack the archive into a temporary directory. Links are skipped, since one could point outside it."""
    draft = Draft({"name": "source", "version": "0", "source": source, "recipe": "cmake"})
    with ExitStack() as stack:
        archive = stack.enter_context(Lock(draft.matrix(file), update=True).in_use()).source().path
        top = stack.enter_context(scratch_dir()) / "source"
        top.mkdir()
        try:
            if tarfile.is_tarfile(archive):
                with tarfile.open(archive) as tar:
                    _extract_files(tar, top)
            else:
                with zipfile.ZipFile(archive) as contents:
                    contents.extractall(top)
        except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
            raise InputError(f"cannot unpack {''.join(source.values())}: {error}") from None
        entries = list(top.iterdir())
        yield entries[0] if len(entries) == 1 and entries[0].is_dir() else top


def _extract_files(tar: tarfile.TarFile, top: Path) -> None:
    """Extract only regular files. tarfile's `data` filter would do this, but needs Python 3.11.4."""
    for member in tar:
        if ".." in Path(member.name).parts:
            raise tarfile.TarError(f"{member.name!r} leads out of the archive")
        if member.isfile() and (content := tar.extractfile(member)):
            path = top / member.name.lstrip("/")
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)

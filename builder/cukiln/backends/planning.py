"""Ask the kit about a source outside a build, such as for its kernels. It runs sandboxed, and answers are cached."""

import gzip
import hashlib
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from cukiln.backends.base import Session
from cukiln.common.cache import cache_dir, scratch_dir
from cukiln.common.files import digest, file_sha256, replacing
from cukiln.kit.machine import usable_cores
from cukiln.render.files import DESCRIPTION, KIT, lay_out, patch_files
from cukiln.toolchain import environments
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.sandbox import Sandbox

Files = dict[str, bytes | Path]
_T = TypeVar("_T")


class Answer(Generic[_T]):
    """The cache entry for one answer of the kit. Its key is a hash of the cell's rendered files."""

    def __init__(self, question: str, kind: type[_T], lock: Lock, files: Files) -> None:
        inputs = [files[name] for name in (KIT, DESCRIPTION, *patch_files(lock))]
        hashes = [file_sha256(data) if isinstance(data, Path) else hashlib.sha256(data).hexdigest() for data in inputs]
        self.kind = kind
        self.path = cache_dir("downloads/plans") / f"{digest(question, lock.source(), hashes)}.json.gz"

    def read(self) -> _T | None:
        """The cached answer, or None if it is missing or damaged."""
        try:
            return msgspec.json.decode(gzip.decompress(self.path.read_bytes()), type=self.kind)
        except (OSError, EOFError, zlib.error, msgspec.DecodeError):
            return None

    def write(self, value: _T) -> _T:
        with replacing(self.path) as partial:
            partial.write_bytes(gzip.compress(msgspec.json.encode(value), compresslevel=3))
        return value


@contextmanager
def planning(lock: Lock, files: Mapping[str, Files]) -> Iterator[tuple[Session, Path, dict[str, Path]]]:
    """Yield a session that compiles nothing, its tools, and each cell's directory of rendered files."""
    with scratch_dir() as scratch:
        tools = environments.install_tools(lock.environment(environments.TOOLS))
        Sandbox(tools).check()
        inputs = {name: lay_out(rendered, scratch / name, lock.epoch) for name, rendered in files.items()}
        yield Session(lock.matrix, lock, scratch, usable_cores(), memory=0), tools, inputs

"""Download from conda-forge or its mirror. rattler only ever gets local files.

rattler's own client cannot notice a stalled connection or honour Retry-After, and it writes a channel's address, with
its password and token, into its cache. So only this module knows that address.
"""

import os
import re
import shutil
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec
import requests
from filelock import FileLock

from cukiln.common import http
from cukiln.common.cache import cache_dir
from cukiln.common.compression import decompressed
from cukiln.common.downloads import CHUNK, is_url, public_url
from cukiln.common.files import digest, file_sha256, replacing, write_json
from cukiln.errors import MachineError
from cukiln.kit.pool import as_finished

_AT_ONCE = 8  # downloads
_WINDOW = 1 << 30  # bytes of a decompressor's dictionary
_INDEXES = ("repodata.json.zst", "repodata.json.bz2", "repodata.json")  # the first that the channel has is used
_VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_FIX = "check the network and the channel; CUKILN_CONDA_CHANNEL names a mirror"


class Channel:
    """The channel that CUKILN_CONDA_CHANNEL names: by its URL, its directory, or its name on anaconda.org."""

    def __init__(self) -> None:
        text = os.environ.get("CUKILN_CONDA_CHANNEL", "").strip() or "conda-forge"
        self.directory: Path | None = None
        if text.startswith(("file://", "/", "./", "../", "~")):
            self.directory = Path(unquote(urlsplit(text).path) if "://" in text else text).expanduser().absolute()
            text = self.directory.as_uri()
        elif re.fullmatch(r"[\w./-]+", text):
            text = f"https://conda.anaconda.org/{text}"
        elif not is_url(text):
            raise MachineError("CUKILN_CONDA_CHANNEL is not an http, https or file URL", _FIX)
        self._url = text
        self.public = public_url(text).rstrip("/")

    def index(self, subdir: str) -> Path | None:
        """An up-to-date repodata.json, or None if the channel has none for this platform."""
        if self.directory:
            return path if (path := self.directory / subdir / "repodata.json").is_file() else None
        copy = cache_dir("downloads/repodata") / f"{subdir}-{digest(self.public)[:16]}.json"
        with FileLock(copy.with_suffix(".lock")), http.Session() as session:
            return copy if any(self._refresh(session, f"{subdir}/{name}", copy) for name in _INDEXES) else None

    def _refresh(self, session: http.Session, file: str, copy: Path) -> bool:
        """Download an index unless `copy` is current, and say whether the channel has it."""
        note, conditions = copy.with_suffix(".validators"), {}
        with suppress(FileNotFoundError, ValueError, msgspec.DecodeError):
            size, kept = msgspec.json.decode(note.read_bytes(), type=tuple[int, dict[str, str]])
            conditions = kept if size == copy.stat().st_size else {}
        with self._get(session, file, conditions) as response:
            if response.status_code in (304, 404):
                return response.status_code == 304
            response.raise_for_status()
            chunks = response.iter_content(CHUNK)
            head = next(chunks, b"")
            with replacing(copy) as partial, partial.open("wb") as output:
                try:
                    output.writelines(decompressed(head, (one for part in ([head], chunks) for one in part), _WINDOW))
                except (EOFError, ValueError) as error:
                    if isinstance(error.__cause__, requests.RequestException):
                        raise error.__cause__ from error.__cause__.__context__
                    raise MachineError(f"{self.public}/{file} is damaged: {error}", _FIX) from None
            sent = {ask: response.headers[name] for name, ask in _VALIDATORS.items() if name in response.headers}
            write_json(note, [copy.stat().st_size, sent])
        return True

    def download(self, pins: Mapping[str, str], into: Path) -> None:
        """Put each package at its path in the channel under `into`, and check its hash."""
        stopped = threading.Event()

        def one(file: str) -> None:
            (path := into / file).parent.mkdir(parents=True, exist_ok=True)
            if self.directory:
                shutil.copyfile(self.directory / file, path)
            else:
                with self._get(session, file, {"Accept-Encoding": "identity"}) as response, path.open("wb") as output:
                    response.raise_for_status()
                    for chunk in response.iter_content(CHUNK):
                        if stopped.is_set():
                            return
                        output.write(chunk)
            if file_sha256(path) != pins[file]:
                raise MachineError(
                    f"{self.public}/{file} does not have the hash that the lock pins",
                    "the lock or the mirror was altered",
                )

        with http.Session(connections=_AT_ONCE) as session:
            list(as_finished(one, list(pins), _AT_ONCE, stopped.set))

    @contextmanager
    def _get(self, session: http.Session, file: str, headers: dict[str, str]) -> Iterator[requests.Response]:
        base, mark, query = self._url.partition("?")
        try:
            with session.get(f"{base.rstrip('/')}/{file}{mark}{query}", headers=headers, stream=True) as response:
                yield response
        except (ValueError, requests.RequestException) as error:
            raise MachineError(f"cannot get {self.public}/{file}: {http.reason(error)}", _FIX) from None

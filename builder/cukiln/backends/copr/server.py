"""A wrapper around the Copr client that adds deadlines, retries and downloads, and keeps the token out of errors."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any, TypeVar

import requests

from cukiln.backends.base import Progress
from cukiln.backends.copr.account import Account
from cukiln.common.compression import decompressed, file_chunks
from cukiln.common.downloads import http_chunks
from cukiln.common.text import printable
from cukiln.errors import BuildError, MachineError

DEADLINE = 120.0  # seconds for a reply, or for the next piece of an upload or a download
PAUSES: Sequence[float] = (2, 5, 15, 30, 60, 120, 300, 300)  # seconds between tries: enough for a server's restart
MAX_DOWNLOAD = 16 << 30  # bytes in one file, after decompression
_WINDOW = 1 << 27  # bytes of a decompressor's dictionary
_T = TypeVar("_T")


class Fault(MachineError):
    """The server did not answer, or reported a server error. A retry may succeed."""


class Refused(BuildError):
    """The server understood the request and rejected it."""


class Missing(Refused):
    """The server does not have what was requested."""


class Deadline:
    """A time-out for one request. The client has none, so each request runs in a thread that can be abandoned."""

    def __init__(self) -> None:
        self._at = time.monotonic() + DEADLINE
        self._over = False

    def extend(self, _progress: object = None) -> None:
        """Postpone the deadline. A transfer calls this for each chunk, which also stops one that was abandoned."""
        if self._over:
            raise TimeoutError
        self._at = time.monotonic() + DEADLINE

    def run(self, request: Callable[["Deadline"], _T]) -> _T:
        reply: Future[_T] = Future()

        def send() -> None:
            try:
                reply.set_result(request(self))
            except BaseException as error:
                reply.set_exception(error)

        threading.Thread(target=send, daemon=True).start()
        try:
            while not wait([reply], self._at - time.monotonic()).done:
                if time.monotonic() >= self._at:
                    raise TimeoutError(f"no answer in {DEADLINE:g} s")
            return reply.result()
        finally:
            self._over = True


class Server:
    def __init__(self, account: Account, progress: Progress) -> None:
        from copr.v3 import Client  # type: ignore[import-untyped]

        self.account, self.progress = account, progress
        self.client: Any = Client({"copr_url": account.url, "login": account.login, "token": account.token})

    def once(self, request: Callable[[Deadline], _T]) -> _T:
        from copr.v3 import CoprException

        try:
            return Deadline().run(request)
        except CoprException as error:
            raise self._explain(error.result["__response__"], str(error.result.error)) from None
        except requests.RequestException as error:
            raise self._explain(error.response, str(error)) from None
        except TimeoutError as error:
            raise self._explain(None, str(error)) from None

    def retry(self, request: Callable[[Deadline], _T], tries: int | None = None) -> _T:
        """Retry a request after a fault. Use it only for requests that are safe to repeat."""
        for pause in PAUSES[: tries and tries - 1]:
            try:
                return self.once(request)
            except Fault as fault:
                self.pause(fault, pause)
        return self.once(request)

    def call(self, method: Callable[..., Any], *args: object, tries: int | None = None, **kwargs: object) -> Any:
        """Call one of the client's methods. The client treats any JSON without an `error` key as a success."""

        def request(_deadline: Deadline) -> Any:
            reply = method(*args, **kwargs)
            reply.__response__.raise_for_status()
            return reply

        return self.retry(request, tries)

    def pause(self, fault: Fault, seconds: float) -> None:
        self.progress.note(f"{fault.message}; trying again in {seconds:g} s")
        time.sleep(seconds)

    def download(self, url: str, path: Path) -> None:
        """Download a result. Results are public, so no token is sent."""

        def request(deadline: Deadline) -> None:
            with path.open("wb") as file:
                for chunk in http_chunks(url, timeout=DEADLINE):
                    deadline.extend()
                    _check_size(file.tell(), url)
                    file.write(chunk)

        self.retry(request)

    def append_log(self, directory_url: str, name: str, scratch: Path, log: Path) -> bool:
        """Append one of Copr's logs to a file.

        Copr compresses a log soon after the build. Some web servers decompress it in transit, and some do not.
        """
        download = scratch / "copr-download"
        for suffix in (".gz", "", ".gz"):
            try:
                self.download(f"{directory_url.rstrip('/')}/{name}{suffix}", download)
            except Missing:
                continue
            with download.open("rb") as raw, log.open("ab") as out:
                try:
                    for chunk in decompressed(raw.peek(16), file_chunks(raw), _WINDOW):
                        _check_size(out.tell(), name)
                        out.write(chunk)
                except (EOFError, ValueError):
                    out.write(f"\nCopr's {name} is damaged from here on\n".encode())
            return True
        return False

    def _explain(self, response: requests.Response | None, text: str) -> BuildError | MachineError:
        text = printable(" ".join(self.account.scrub(text).split())[:500])
        status, url = None if response is None else response.status_code, self.account.url
        if status == 401:
            return MachineError(f"{url} rejected the token in {self.account.path}", f"renew it at {url}/api")
        if status and 400 <= status < 500 and status not in (408, 429):
            return (Missing if status == 404 else Refused)(f"Copr refused (HTTP {status}): {text}")
        return Fault(
            f"{url} answered HTTP {status}: {text}" if status else f"cannot reach {url}: {text}",
            "check the server and the network, then run again: submitted builds are picked up",
        )


def _check_size(size: int, name: str) -> None:
    if size > MAX_DOWNLOAD:
        raise BuildError(f"{printable(name)} is over the limit of {MAX_DOWNLOAD >> 30} GiB")

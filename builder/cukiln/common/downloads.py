"""Files from HTTP servers. requests is imported late, because it is slow to import and most runs never need it."""

import re
from collections.abc import Iterator

from cukiln.errors import CukilnError, InputError, MachineError, without_logins

CHUNK = 1 << 16
TIMEOUT = 60  # seconds of silence


def is_url(name: str) -> bool:
    return name.startswith(("http://", "https://"))


def public_url(url: str) -> str:
    """The URL without its user name, password, token and query, any of which may be a secret."""
    if "://" not in url:
        return re.sub(r"^[^/:@\s]+:[^/@]+@(?!sha256:)", "", url)  # a URL written without its scheme
    return re.sub(r"\?[^#]*", "", without_logins(re.sub(r"(?<=://)[^/?#]*@", "", url)))  # a password may hold a space


def http_chunks(url: str, offset: int = 0, timeout: float | None = None, retry: bool = False) -> Iterator[bytes]:
    """The body from `offset` on. Failures are raised as requests' own exceptions, for callers that try again."""
    from cukiln.common.http import Session

    headers = {"Accept-Encoding": "identity", **({"Range": f"bytes={offset}-"} if offset else {})}
    with Session(retry) as session, session.get(url, headers=headers, stream=True, timeout=timeout) as response:
        if offset and response.status_code == 416:  # nothing new
            return
        response.raise_for_status()
        skip = 0 if response.status_code == 206 else offset
        for chunk in response.iter_content(CHUNK):
            if skip < len(chunk):
                yield chunk[skip:]
            skip = max(0, skip - len(chunk))


def url_chunks(url: str, offset: int = 0) -> Iterator[bytes]:
    """The body from `offset` on. The request is retried if the server is busy."""
    import requests

    try:
        yield from http_chunks(url, offset, retry=True)
    except (ValueError, requests.RequestException) as error:
        raise _download_error(url, error) from None


def _download_error(url: str, error: Exception) -> CukilnError:
    """Turn a failed download into an error: InputError for a wrong address, and MachineError for anything else."""
    from cukiln.common import http

    status = http.status_of(error)
    if isinstance(error, ValueError) or (status and status not in http.TRANSIENT):
        return InputError(f"cannot read {public_url(url)}: {http.reason(error)}", "check the address")
    return MachineError(f"cannot reach {public_url(url)}: {http.reason(error)}", "check the address and the network")

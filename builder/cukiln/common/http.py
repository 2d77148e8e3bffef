"""The HTTP client for all downloads: requests, with urllib3's retries and a read time-out.

requests itself reads netrc and the proxy variables. Import this module late, because requests is slow to import.
"""

import http.client
import logging
import ssl
from collections.abc import Iterator
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import InvalidHeader, ProxyError, ReadTimeoutError
from urllib3.util import Retry

from cukiln.common import downloads

TRANSIENT = frozenset({408, 429, *range(500, 600)}) - {501, 505}  # the statuses that are worth another try
RETRIES = 4
BACKOFF = 0.5  # the pauses between tries are 0, 2, 4 and 8 times this many seconds
LONGEST_PAUSE = 120  # seconds, whatever Retry-After asks for


class _Retry(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        try:
            return min(super().parse_retry_after(retry_after), LONGEST_PAUSE)
        except InvalidHeader:
            return 0  # the usual pause applies


# Silence urllib3, which logs each retry with the URL's token and query.
logging.getLogger("urllib3.connectionpool").addFilter(
    lambda record: not any(isinstance(value, _Retry) for value in record.args or ())
)


class Session(requests.Session):
    def __init__(self, retry: bool = True, connections: int = 10) -> None:
        """`connections` is how many threads will share the session."""
        super().__init__()
        retries = _Retry(
            RETRIES,
            connect=1,
            read=1,
            other=0,
            status_forcelist=TRANSIENT,
            backoff_factor=BACKOFF,
            raise_on_status=False,
        )
        for scheme in ("http://", "https://"):
            self.mount(scheme, HTTPAdapter(max_retries=retries if retry else 0, pool_maxsize=connections))
        # SSL_CERT_FILE or the system's authorities, where there are any. REQUESTS_CA_BUNDLE overrides them.
        self.verify = ssl.get_default_verify_paths().cafile or True

    def prepare_request(self, request: requests.Request) -> requests.PreparedRequest:
        """Prefer a login in the URL or in a header to one in netrc. By default, requests does the opposite."""
        if not request.auth and "Authorization" in requests.structures.CaseInsensitiveDict(request.headers):
            request.auth = lambda prepared: prepared
        elif not request.auth and any(login := requests.utils.get_auth_from_url(str(request.url))):
            request.auth = (login[0].encode(), login[1].encode())
        return super().prepare_request(request)

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        options["timeout"] = options.get("timeout") or downloads.TIMEOUT
        return super().send(request, **options)


def status_of(error: Exception) -> int | None:
    """The HTTP status that caused an error, if one did."""
    return error.response.status_code if isinstance(error, requests.HTTPError) and error.response is not None else None


def reason(error: Exception) -> str:
    """Why a request failed. The libraries' own texts are not used, because they quote the URL with its secrets."""
    if status := status_of(error):
        return f"HTTP {status} {http.client.responses.get(status, '')}".rstrip()
    causes = list(_causes(error))
    by_system = next((one for one in causes if isinstance(one, OSError) and one.errno and one.strerror), None)
    if isinstance(by_system, ssl.SSLCertVerificationError):
        return (
            f"its certificate is not trusted ({by_system.verify_message}); set SSL_CERT_FILE to your certificate "
            "authorities' file"
        )
    if isinstance(error, ValueError):
        return "it is not a valid URL"
    if any(isinstance(one, TimeoutError | ReadTimeoutError) for one in causes):
        text = "the connection stalled"
    elif isinstance(error, requests.TooManyRedirects):
        text = "it redirects too often"
    else:
        text = str(by_system.strerror) if by_system else "the connection was refused or broke off"
    return f"the proxy failed: {text}" if any(isinstance(one, ProxyError) for one in causes) else text


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__

"""The kinds of remote cache: a directory, an HTTP server and Redis. They are named as in ccache's `remote_storage`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol
from urllib.parse import unquote, urlsplit

from cukiln.common.downloads import public_url
from cukiln.common.files import replacing

_SECONDS = 10  # the default time-out; it is shorter than a download's, because a cache miss costs little
_ATTRIBUTES = ("read-only", "bearer-token", "header", "layout", "connect-timeout", "operation-timeout", "umask")
_IGNORED = ("keep-alive", "update-mtime")  # ccache's attributes, which have no effect here
_LAYOUTS = {"subdirs": "{key:.2}/{key}", "flat": "{key}", "bazel": "ac/{key}"}
_UNITS = {"": 0.001, "ms": 0.001, "s": 1, "m": 60}


class StorageError(Exception):
    """A remote cache does not work. The message contains no secret."""


class Setting(NamedTuple):
    url: str
    attributes: list[tuple[str, str]]

    @property
    def name(self) -> str:
        return public_url(self.url)

    def value(self, name: str, default: str) -> str:
        return dict(self.attributes).get(name, default)

    def is_read_only(self) -> bool:
        if (value := self.value("read-only", "false")) not in ("true", "false"):
            raise StorageError("read-only must be true or false")
        return value == "true"

    def layout(self) -> str:
        if not (pattern := _LAYOUTS.get(self.value("layout", "subdirs"))):
            raise StorageError(f"layout must be one of {', '.join(_LAYOUTS)}")
        return pattern

    def seconds(self, name: str) -> float:
        if not (time := re.fullmatch(r"([1-9]\d{0,8})(ms|s|m|)", self.value(name, f"{_SECONDS}s"))):
            raise StorageError(f"{name} must be a time, like 500ms or 10s")
        return int(time[1]) * _UNITS[time[2]]


def read_settings(text: str) -> list[Setting]:
    """Split `URL attribute name=value URL ...`. An older form puts `|` before each attribute."""
    settings: list[Setting] = []
    for word in text.replace("|", " ").split():
        if not settings or re.match(r"[\w+-]+:", word):
            settings.append(Setting(word, []))
        else:
            name, equals, value = word.removeprefix("@").partition("=")
            settings[-1].attributes.append((name, unquote(value) if equals else "true"))
    return settings


class Storage(Protocol):
    """One remote cache. Both methods raise StorageError, and may be called from several threads."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, entry: bytes) -> None: ...


def open_storage(setting: Setting) -> Storage:
    if not (kind := _KINDS.get(setting.url.partition(":")[0].lower())):
        raise StorageError(f"its address must start with one of {', '.join(f'{scheme}:' for scheme in _KINDS)}")
    for number, (name, _) in enumerate(setting.attributes, 1):
        if name not in (*_ATTRIBUTES, *_IGNORED):  # the word is not shown, because it may be part of a password
            raise StorageError(f"attribute {number} is not one of {', '.join(_ATTRIBUTES)}")
    try:
        return kind(setting)
    except ValueError:
        raise StorageError("its address or one of its attributes is not valid") from None


class _Directory:
    def __init__(self, setting: Setting) -> None:
        parts, self.layout = urlsplit(setting.url), setting.layout()
        self.top = Path(unquote(parts.path))
        self.umask = int(mask, 8) if (mask := setting.value("umask", "")) else None
        if parts.netloc not in ("", "localhost") or not self.top.is_absolute():
            raise StorageError("its path must be absolute, as in file:/mnt/cache")
        # Only the last directory is made, so that a misspelt path or a missing mount is noticed.
        if not (needed := self.top if setting.is_read_only() else self.top.parent).is_dir():
            raise StorageError(f"{needed} is not a directory")

    def get(self, key: str) -> bytes | None:
        try:
            return (self.top / self.layout.format(key=key)).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StorageError(error.strerror) from None

    def put(self, key: str, entry: bytes) -> None:
        path = self.top / self.layout.format(key=key)
        try:
            for directory in (self.top, path.parent):
                if not directory.is_dir():
                    directory.mkdir(exist_ok=True)
                    self._set_mode(directory, 0o777)
            with replacing(path) as partial:
                partial.write_bytes(entry)
                self._set_mode(partial, 0o666)
        except OSError as error:
            raise StorageError(error.strerror) from None

    def _set_mode(self, path: Path, mode: int) -> None:
        if self.umask is not None:
            path.chmod(mode & ~self.umask)


class _Http:
    def __init__(self, setting: Setting) -> None:
        from cukiln.common.http import Session

        self.session, self.layout = Session(connections=64), setting.layout()
        self.base, self.mark, self.query = setting.url.partition("?")
        self.timeout = setting.seconds("connect-timeout"), setting.seconds("operation-timeout")
        self.headers = dict(value.split("=", 1) for name, value in setting.attributes if name == "header")
        if token := setting.value("bearer-token", ""):
            self.headers["Authorization"] = f"Bearer {token}"

    def get(self, key: str) -> bytes | None:
        return self._request("GET", key, None)

    def put(self, key: str, entry: bytes) -> None:
        self._request("PUT", key, entry)

    def _request(self, method: str, key: str, body: bytes | None) -> bytes | None:
        from cukiln.common.http import reason

        url = f"{self.base.rstrip('/')}/{self.layout.format(key=key)}{self.mark}{self.query}"
        try:
            response = self.session.request(method, url, data=body, headers=self.headers, timeout=self.timeout)
            if method == "GET" and response.status_code == 404:
                return None
            response.raise_for_status()
        except (OSError, ValueError) as error:
            raise StorageError(reason(error)) from None
        if response.request.method != method:  # as a redirect to a login page does
            raise StorageError("the server redirects uploads instead of storing them")
        return response.content


class _Redis:
    def __init__(self, setting: Setting) -> None:
        import redis

        # In ccache's form, a login without a colon is the password.
        url = re.sub(r"://([^:/@]+)@", r"://:\1@", setting.url, count=1)
        url = re.sub(r"^redis\+unix:(?://((?:[^/]*@)?)(?:localhost)?)?", r"unix://\1", url)
        connect, operation = setting.seconds("connect-timeout"), setting.seconds("operation-timeout")
        self.client = redis.Redis.from_url(url, socket_connect_timeout=connect, socket_timeout=operation)

    def get(self, key: str) -> bytes | None:
        with _redis_errors():
            entry = self.client.get(f"cukiln:{key}")
        return entry if isinstance(entry, bytes) else None

    def put(self, key: str, entry: bytes) -> None:
        with _redis_errors():
            self.client.set(f"cukiln:{key}", entry)


@contextmanager
def _redis_errors() -> Iterator[None]:
    import redis

    try:
        yield
    except (redis.RedisError, OSError, TypeError) as error:  # TypeError means an unknown name in the address's query
        raise StorageError(str(error).rstrip(".")) from None


_KINDS: dict[str, type[_Directory | _Http | _Redis]] = {
    "file": _Directory,
    "http": _Http,
    "https": _Http,
    "redis": _Redis,
    "rediss": _Redis,
    "redis+unix": _Redis,
}

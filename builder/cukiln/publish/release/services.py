"""The Releases of the project whose CI job is running, through the REST API of GitHub or GitLab."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import quote

import requests

from cukiln.common import http
from cukiln.common.downloads import CHUNK, public_url
from cukiln.errors import InputError, MachineError

_UPLOAD_TIMEOUT = 600  # seconds of silence; a service stores a large file before it answers


class Service(Protocol):
    tag: str  # that the job runs for

    def pages_url(self) -> str: ...

    def assets(self) -> set[tuple[str, str]]:
        """The tag and the name of each file of each release."""

    def download(self, tag: str, name: str, path: Path, limit: int) -> None: ...

    def begin(self, notes: str, is_prerelease: bool) -> None:
        """Create the tag's release, unless it exists."""

    def upload(self, name: str, path: Path) -> None:
        """Attach a file to the tag's release, in place of any that a failed attempt left."""

    def finish(self) -> None:
        """Make the release public."""


def current_service() -> Service:
    if os.environ.get("GITHUB_ACTIONS"):
        return GitHub()
    if os.environ.get("GITLAB_CI"):
        return GitLab()
    raise InputError(
        "`cukiln release` runs in a job of GitHub Actions or GitLab",
        "`cukiln ci --write --release` writes that job; elsewhere, use `cukiln publish`",
    )


def _variable(name: str, fix: str = "run the job that `cukiln ci --write --release` writes, for a tag") -> str:
    if not (value := os.environ.get(name, "")):
        raise InputError(f"{name} is not set", fix)
    return value


class _Api(http.Session):
    """A client for the service's API. A POST is never retried; running the job again repeats it safely."""

    def __init__(self, header: str, token: str, fix: str) -> None:
        super().__init__()
        self.header, self.token, self.fix = header, token, fix

    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        """Do not send the token to the storage host that a download is redirected to."""
        if self.should_strip_auth(response.url, str(prepared_request.url)):  # type: ignore[no-untyped-call]
            prepared_request.headers.pop(self.header, None)

    @contextmanager
    def call(self, method: str, url: str, headers: dict[str, str] | None = None, **options: Any) -> Iterator[Any]:
        try:
            with self.request(method, url, headers={self.header: self.token, **(headers or {})}, **options) as response:
                response.raise_for_status()
                yield response
        except (ValueError, requests.RequestException) as error:
            status, said = http.status_of(error), ""
            with suppress(AttributeError, ValueError, LookupError, TypeError):
                said = f": {error.response.json()['message']}"  # type: ignore[union-attr]
            fix = self.fix if status and status not in http.TRANSIENT else "run the job again"
            raise MachineError(f"{method} {public_url(url)}: {http.reason(error)}{said}", fix) from None

    def json(self, method: str, url: str, **options: Any) -> Any:
        with self.call(method, url, **options) as response:
            return response.json() if response.content else None

    def listing(self, url: str) -> list[Any]:
        items: list[Any] = []
        for page in range(1, 1000):
            items += (more := self.json("GET", url, params={"per_page": 100, "page": page}))
            if len(more) < 100:
                break
        return items

    def save(self, url: str, path: Path, limit: int) -> None:
        headers = {"Accept": "application/octet-stream"}
        with self.call("GET", url, headers, stream=True) as response, path.open("wb") as file:
            for chunk in response.iter_content(CHUNK):
                if file.tell() + len(chunk) > limit:
                    raise InputError(f"{public_url(url)} is larger than the {limit:,} bytes that it may have")
                file.write(chunk)

    def send_file(self, method: str, url: str, path: Path, **params: str) -> None:
        with path.open("rb") as file:
            headers = {"Content-Type": "application/octet-stream"}
            self.json(method, url, headers=headers, data=file, params=params, timeout=_UPLOAD_TIMEOUT)


class GitHub:
    """GitHub's Releases. A new one is a draft until it is complete, since published ones may be immutable."""

    def __init__(self) -> None:
        if os.environ.get("GITHUB_REF_TYPE") != "tag":
            raise InputError("this job does not run for a tag", "push a tag that names the version, like v1.2.0")
        self.tag = _variable("GITHUB_REF_NAME")
        self._url = f"{_variable('GITHUB_API_URL')}/repos/{_variable('GITHUB_REPOSITORY')}"
        fix = "the job needs `contents: write` and `pages: write`; in Settings, Pages' source must be GitHub Actions"
        self._api = _Api("Authorization", f"Bearer {_variable('GITHUB_TOKEN')}", fix)
        self._releases = {release["tag_name"]: release for release in self._api.listing(f"{self._url}/releases")[::-1]}

    def pages_url(self) -> str:
        return str(self._api.json("GET", f"{self._url}/pages")["html_url"])

    def assets(self) -> set[tuple[str, str]]:
        listed = ((tag, asset) for tag, release in self._releases.items() for asset in release["assets"])
        return {(tag, asset["name"]) for tag, asset in listed if asset["state"] == "uploaded"}

    def _asset_urls(self, tag: str, name: str) -> list[str]:
        named = (asset for asset in self._releases[tag]["assets"] if asset["name"] == name)
        return [f"{self._url}/releases/assets/{asset['id']}" for asset in named]

    def download(self, tag: str, name: str, path: Path, limit: int) -> None:
        self._api.save(self._asset_urls(tag, name)[0], path, limit)

    def begin(self, notes: str, is_prerelease: bool) -> None:
        if self.tag not in self._releases:
            draft = {"tag_name": self.tag, "name": self.tag, "body": notes, "draft": True, "prerelease": is_prerelease}
            self._releases[self.tag] = self._api.json("POST", f"{self._url}/releases", json=draft)

    def upload(self, name: str, path: Path) -> None:
        for url in self._asset_urls(self.tag, name):
            self._api.json("DELETE", url)
        self._api.send_file("POST", self._releases[self.tag]["upload_url"].partition("{")[0], path, name=name)

    def finish(self) -> None:
        if (release := self._releases[self.tag])["draft"]:
            # `legacy` marks the highest version as the latest, and not a fix for an older one.
            public = {"tag_name": self.tag, "draft": False, "make_latest": "legacy"}
            self._api.json("PATCH", f"{self._url}/releases/{release['id']}", json=public)


class GitLab:
    """GitLab's Releases, whose files are links to generic packages. Their URLs are computed, never read from a link."""

    def __init__(self) -> None:
        self.tag = _variable("CI_COMMIT_TAG")
        self._url = f"{_variable('CI_API_V4_URL')}/projects/{_variable('CI_PROJECT_ID')}"
        fix = "the project needs Releases and the package registry, and the job's user the right to write to both"
        self._api = _Api("JOB-TOKEN", _variable("CI_JOB_TOKEN"), fix)
        releases = self._api.listing(f"{self._url}/releases")
        self._links = {one["tag_name"]: {link["name"] for link in one["assets"]["links"]} for one in releases}

    def pages_url(self) -> str:
        return _variable("CI_PAGES_URL", "turn on Pages for the project, or set CUKILN_SITE_URL")

    def assets(self) -> set[tuple[str, str]]:
        return {(tag, name) for tag, names in self._links.items() for name in names}

    def _file_url(self, tag: str, name: str) -> str:
        version = re.sub(r"[^\w.+-]", "_", tag, flags=re.ASCII)
        return f"{self._url}/packages/generic/releases/{quote(version)}/{quote(name, safe='')}"

    def download(self, tag: str, name: str, path: Path, limit: int) -> None:
        self._api.save(self._file_url(tag, name), path, limit)

    def begin(self, notes: str, is_prerelease: bool) -> None:
        if self.tag not in self._links:
            self._api.json("POST", f"{self._url}/releases", json={"tag_name": self.tag, "description": notes})
            self._links[self.tag] = set()

    def upload(self, name: str, path: Path) -> None:
        self._api.send_file("PUT", url := self._file_url(self.tag, name), path)  # the newest of a name is served
        if name not in self._links[self.tag]:
            link = {"name": name, "url": url, "link_type": "package"}
            self._api.json("POST", f"{self._url}/releases/{quote(self.tag, safe='')}/assets/links", json=link)

    def finish(self) -> None:
        """Do nothing: GitLab has no draft releases."""

"""Query package repositories and image registries."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

import createrepo_c  # type: ignore[import-untyped]
import docker.auth
import requests

from cukiln.common import http
from cukiln.common.compression import decompressed, file_chunks
from cukiln.common.downloads import public_url, url_chunks
from cukiln.errors import InputError, MachineError
from cukiln.formats.repodata import INDEX, primary_location
from cukiln.kit.cpu import Cpu
from cukiln.matrix.sections.container import Repository
from cukiln.render.root import repository_of

MAX_BYTES = 1 << 30  # of one index, after decompression
_WINDOW = 1 << 27  # bytes of a decompressor's dictionary
_ARMOURED_KEY = b"-----BEGIN PGP PUBLIC KEY BLOCK-----"
_BINARY_KEY = (b"\x98", b"\x99", b"\xc6")  # the tags of a public key's packet
_MANIFESTS = ", ".join(
    f"application/vnd.{kind}+json"
    for kind in (
        "oci.image.index.v1",
        "oci.image.manifest.v1",
        "docker.distribution.manifest.list.v2",
        "docker.distribution.manifest.v2",
    )
)


def _chunks(url: str) -> Iterator[bytes]:
    if url.startswith("file://"):
        try:
            with Path(unquote(url.removeprefix("file://"))).open("rb") as file:
                yield from file_chunks(file)
        except OSError as error:
            raise InputError(f"cannot read {url}: {error.strerror}", "check the path") from None
    else:
        yield from url_chunks(url)


def _read(url: str) -> bytes:
    """A file's content, decompressed."""
    chunks, data = _chunks(url), bytearray()
    head = next(chunks, b"")
    try:
        for chunk in decompressed(head, (chunk for part in ([head], chunks) for chunk in part), _WINDOW):
            data += chunk
            if len(data) > MAX_BYTES:
                raise ValueError(f"it is over the limit of {MAX_BYTES >> 30} GiB")
    except (EOFError, ValueError) as error:
        raise InputError(f"cannot read {public_url(url)}: {error}", "check the mirror") from None
    return bytes(data)


def check_key(url: str) -> None:
    if _ARMOURED_KEY not in (data := _read(url)) and not data.startswith(_BINARY_KEY):
        raise InputError(f"{public_url(url)} is not an OpenPGP public key", "check the address")


@contextmanager
def _as_file(url: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "index.xml")
        path.write_bytes(_read(url))
        try:
            yield path
        except (InputError, OSError, createrepo_c.CreaterepoCError):
            raise InputError(f"{public_url(url)} is not a repository's index", "check the address") from None


def rpm_packages(url: str, cpu: Cpu) -> set[str]:
    """What a repository can install, each as `name` and as `name = version-release`."""
    found: set[str] = set()

    def add(package: createrepo_c.Package) -> None:
        if package.arch in (cpu.name, "noarch"):
            found.update(name for name, *_ in package.provides)
            found.update((package.name, f"{package.name} = {package.version}-{package.release}"))

    with _as_file(f"{url}/{INDEX}") as index:
        if not (primary := primary_location(index)):
            raise InputError("it lists no packages")
    with _as_file(f"{url}/{primary}") as listing:
        createrepo_c.xml_parse_primary(str(listing), pkgcb=add, do_files=False)
    return found


def deb_packages(repository: Repository, cpu: Cpu) -> set[str]:
    """What a repository can install, each as `name` and as `name=version`."""
    top = repository.url.rstrip("/") + (f"/dists/{repository.suite}" if repository.suite else "")
    try:
        release = _read(f"{top}/InRelease")
    except InputError:
        release = _read(f"{top}/Release") + _read(f"{top}/Release.gpg")
    found: set[str] = set()
    for place in [f"{part}/binary-{cpu.debian}/" for part in repository.components] if repository.suite else [""]:
        names = [f"{place}Packages{ending}" for ending in (".xz", ".gz", "")]
        if not (name := next((name for name in names if name.encode() in release.split()), None)):
            raise InputError(f"{top} lists no {place}Packages", "check the address, the suite and the components")
        for stanza in _read(f"{top}/{name}").decode(errors="replace").split("\n\n"):
            fields = dict(re.findall(r"(?m)^(Package|Version|Provides): *(.*)", stanza))
            found.update(re.findall(r"(?:^|, *)([^ ,]+)", fields.get("Provides", "")))
            with suppress(KeyError):
                found.update((fields["Package"], f"{fields['Package']}={fields['Version']}"))
    return found


def check_image(image: str) -> None:
    """Ask the registry for the manifest, with the credentials of `docker login`."""
    name = repository_of(image)
    reference = image.partition("@")[2] or image.removeprefix(name).removeprefix(":") or "latest"
    host, path = docker.auth.resolve_repository_name(name)
    login = docker.auth.load_config().resolve_authconfig(host) or {}
    login = {key.lower(): value for key, value in login.items()}
    auth = (login["username"], login["password"]) if login.get("password") else None
    if host == docker.auth.INDEX_NAME:
        host, path = "registry-1.docker.io", path if "/" in path else f"library/{path}"
    scheme = "http" if re.fullmatch(r"(localhost|127(\.\d+){3})(:\d+)?", host) else "https"  # as Docker chooses
    url, headers = f"{scheme}://{host}/v2/{path}/manifests/{reference}", {"Accept": _MANIFESTS}
    session = http.Session()
    try:
        reply = session.head(url, headers=headers, auth=auth, allow_redirects=True)
        challenge = reply.headers.get("WWW-Authenticate", "")
        if reply.status_code == 401 and challenge.startswith("Bearer"):
            fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
            grant = session.get(fields.pop("realm", ""), params=fields, auth=auth).json()
            headers["Authorization"] = f"Bearer {grant.get('token') or grant.get('access_token')}"
            reply = session.head(url, headers=headers, allow_redirects=True)
        if reply.status_code in (401, 403, 404):
            raise InputError(
                f"{host} has no image {image}, or will not show it (HTTP {reply.status_code})",
                "check the name and `docker login`; to use a mirror, set container.registry in the matrix",
            )
        reply.raise_for_status()
    except requests.RequestException as error:
        raise MachineError(f"cannot ask {host} for {image}: {error}", "check the name and the network") from None
    finally:
        session.close()

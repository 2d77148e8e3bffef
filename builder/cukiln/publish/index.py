"""Static package indexes of wheels, for pip and uv. Each variant has its own, so a resolver cannot pick another."""

import json
import logging
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from html import escape
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import msgspec
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import Version

from cukiln.common.outdir import OutDir
from cukiln.errors import InputError
from cukiln.formats.packages import open_package
from cukiln.kit.arch import Arch, with_default_ptx
from cukiln.kit.cpu import Cpu
from cukiln.matrix.facts import capabilities
from cukiln.publish.layout import Files, Identity, Metadata, Packages, Texts
from cukiln.publish.ledger import Ledger
from cukiln.publish.signing import Signer
from cukiln.render.templates import BUILT_IN, Templates
from cukiln.results.model import Result

FINDER, FRONT_PAGE = "find-wheel.py", "index.html"
_SIGN = "`cukiln publish` wrote this file."  # marks the front page and the finder script as cukiln's
_WITHOUT_VARIANT = "wheels"  # the index for wheels without a local version, whose names already differ by variant


def _page(links: list[str], opening: str = "") -> bytes:
    head = '<!DOCTYPE html>\n<meta charset="utf-8">\n<meta name="pypi:repository-version" content="1.0">\n'
    return f"{head}<title>Package index</title>\n{opening}{''.join(f'{link}<br>{chr(10)}' for link in links)}".encode()


def _finder_command(url: str | None) -> str:
    return f"curl -fsSL {shlex.quote(f'{url}/{FINDER}')} | python -" if url else f"python ../../{FINDER}"


class _Newest(NamedTuple):
    """The newest version of one project in one index."""

    spellings: set[str]  # of its name, in all its versions
    version: Version
    headers: Mapping[str, str]
    tags: list[str]


def _newest(packages: Packages) -> dict[str, _Newest]:
    """The newest version of each project, by normalised name."""
    found: dict[str, _Newest] = {}
    for place in sorted(packages, key=lambda place: parse_wheel_filename(Path(place).name)[:3]):
        project, version, _, tags = parse_wheel_filename(Path(place).name)
        with open_package(packages[place]) as wheel:
            before = found.get(project) or _Newest(set(), version, {}, [])
            spellings = {*before.spellings, re.sub(r"[^A-Za-z0-9_.-]", "_", wheel.headers["name"])}
            all_tags = sorted({*map(str, tags), *(before.tags if before.version == version else ())})
            found[project] = _Newest(spellings, version, wheel.headers, all_tags)
    return found


class Index:
    index, tables, client_suffix = "simple/index.html", "simple/", ".txt"

    def directory(self, result: Result) -> str:
        try:
            local = parse_wheel_filename(result.packages[0].name)[1].local
        except InvalidWheelFilename as error:
            raise InputError(str(error)) from None
        return re.sub(r"\.release\.\d+$", "", local) if local else _WITHOUT_VARIANT

    def identify(self, package: Path, cpu: Cpu) -> Identity:
        with open_package(package) as wheel:
            return Identity(f"wheels/{package.name}", wheel.headers["version"], wheel.headers["release"])

    def sign(self, package: Path, signer: Signer, distro: str) -> None:
        raise InputError("pip and uv check no signatures, only the index's hashes", "publish wheels without --key")

    def metadata(self, packages: Mapping[str, Path], ledger: Ledger, signer: Signer | None, scratch: Path) -> Metadata:
        links = defaultdict(list)
        for place, path in packages.items():
            with open_package(path) as wheel:
                python = wheel.headers["python"] and f' data-requires-python="{escape(wheel.headers["python"])}"'
            href = f"../../{quote(place)}#sha256={ledger.packages[place].published}"
            project = canonicalize_name(Path(place).name.partition("-")[0])
            links[project].append(f'<a href="{href}"{python}>{escape(Path(place).name)}</a>')
        pages: Files = {f"simple/{project}/index.html": _page(files) for project, files in links.items()}
        command = escape(_finder_command(ledger.url and ledger.url.rstrip("/")))
        opening = f"<p>To find the variant for your torch, CUDA and driver: <code>{command}</code></p>\n"
        projects = [f'<a href="{name}/">{name}</a>' for name in sorted(links)]
        return Metadata(pages, {self.index: _page(projects, opening)})

    def client_files(self, name: str, distro: str, url: str, signer: Signer | None, packages: Packages) -> Texts:
        """A requirements file for each project. It pins the version, because pip takes the highest on any index."""
        files = {}
        for project, newest in _newest(packages).items():
            indexes = filter(None, [f"{url}/simple/", newest.headers.get("torch index")])
            lines = [*(f"--extra-index-url {index}" for index in indexes), f"{project}=={newest.version}"]
            for file in (spelling + self.client_suffix for spelling in sorted(newest.spellings)):
                files[file] = "".join(f"{line}\n" for line in [f"# pip install -r {file}", *lines])
        return files

    def entry_points(self) -> list[str]:
        return [self.index]


class _Offer(msgspec.Struct, kw_only=True):
    """One project in one variant, as the front page and find-wheel.py list it."""

    project: str  # the name that its variants share
    name: str
    variant: str
    version: str
    order: int = 0  # the version's rank among all versions
    requirements: str  # a URL
    tags: list[str]
    cuda: str
    torch: str
    stable_abi: bool
    archs: str
    gpus: list[int] | None  # that it has SASS for; None if the wheel does not say
    ptx: int | None  # the oldest GPU that its PTX runs on


def _offers(directory: Path, ledger: Ledger, url: str) -> Iterator[_Offer]:
    here = {place: directory / place for place in ledger.packages if place.endswith(".whl")}
    for name, newest in _newest({place: path for place, path in here.items() if path.is_file()}).items():
        # A wheel of cukiln 0.2 has only its local version to say what it is for.
        old = re.match(r"cu(\d\d)(\d+)(?:torch(\d+\.\d+))?", newest.version.local or "")
        said = {"cuda": f"{old[1]}.{old[2]}", "torch": old[3] or ""} if old else {}
        said |= newest.headers
        archs = with_default_ptx([Arch.of(arch) for arch in said.get("archs", "").split()])
        known = sorted({*capabilities(), *(arch.capability for arch in archs)})
        yield _Offer(
            project=canonicalize_name(said.get("project", name)),
            name=name,
            variant=directory.name,
            version=newest.version.public,
            requirements=f"{url}/{directory.name}/{min(newest.spellings)}{Index.client_suffix}",
            tags=newest.tags,
            cuda=said.get("cuda", ""),
            torch=said.get("torch", ""),
            stable_abi=said.get("torch abi") == "stable",
            archs=said.get("archs", ""),
            gpus=[gpu for gpu in known if any(one.has_sass and one.runs_on(gpu) for one in archs)] if archs else None,
            ptx=min((arch.capability for arch in archs if arch.has_ptx and not arch.suffix), default=None),
        )


def write_front_page(out: Path, ledgers: Mapping[str, Ledger], url: str) -> None:
    """List the wheels of all variants, beside a script that picks the one for a machine. `out` is served at `url`."""
    offers = [offer for name in sorted(ledgers) for offer in _offers(out / name, ledgers[name], url)]
    versions = sorted({Version(offer.version) for offer in offers})
    for offer in offers:
        offer.order = versions.index(Version(offer.version))
    script = (BUILT_IN / "find_wheel.py").read_text(encoding="utf-8")
    files = {
        FINDER: script.replace('json.loads("[]")', f"json.loads({json.dumps(msgspec.to_builtins(offers))!r})"),
        FRONT_PAGE: Templates().render("wheel-index.html.j2", {"wheels": offers, "command": _finder_command(url)}),
    }
    directory = OutDir(out)
    for name, text in files.items():
        path = out / name
        if path.is_file() and _SIGN.encode() in path.read_bytes():  # a copy of `out` may have lost the manifest
            directory.recognise([name])
        try:
            directory.write({name: text.encode()})
        except InputError:
            logging.getLogger(__name__).warning("%s was not written by cukiln, so it was not overwritten", path)

"""Check the tag, restore the site, publish into it, and upload what is new. The uploads come after every check."""

import logging
import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import urlsplit

import requests
from msgspec import Struct
from packaging.utils import parse_wheel_filename

from cukiln.common import http
from cukiln.common.cache import scratch_dir
from cukiln.common.outdir import LOCK
from cukiln.common.tags import naming_of, parse_version
from cukiln.errors import BuildError, InputError, MachineError
from cukiln.publish.dnf import is_for_zypper
from cukiln.publish.ledger import LEDGER
from cukiln.publish.release.keyring import KEY, MAKE_SECRET, job_signer
from cukiln.publish.release.services import current_service
from cukiln.publish.release.snapshot import newest_snapshot, restore, seal, take_snapshot
from cukiln.publish.run import Published, cells_in, publish_cells
from cukiln.results.directory import require_intact
from cukiln.results.model import Result

PAGES_LIMIT = 1 << 30  # bytes of a site, on GitHub and on GitLab.com
_REPLACE = "set the variable CUKILN_REPLACE_SITE to true"


class Release(Struct, frozen=True):
    tag: str
    url: str  # of the site
    client_files: tuple[str, ...]  # the URLs of this run's .repo, .sources and requirements files
    uploaded: tuple[str, ...]  # the names of the release's new files
    kept: int  # the packages of earlier jobs that are in the site
    for_pypi: tuple[str, ...]


def release_cells(
    path: Path | str = "out",
    *,
    site: Path | str = "public",
    pypi: Path | str | None = None,
    url: str | None = None,
    replace_site: bool = False,
) -> Release:
    """Attach a run's packages to the job's tag, and write the whole site for Pages into the new directory `site`.

    `pypi` is another new directory, for the wheels that PyPI takes. `url` defaults to that of the project's Pages.
    """
    if taken := [str(one) for one in (site, pypi) if one and Path(one).exists()]:
        raise InputError(f"{taken[0]} exists, and must be a new directory", "remove it, or name another")
    require_intact(cells := cells_in(Path(path)))
    files = {package.name: cell.path / package.name for cell in cells for package in cell.result.packages}
    wheels = [name for name in sorted(files) if name.endswith(".whl")]
    for_pypi = [name for name in wheels if not parse_wheel_filename(name)[1].local] if pypi else []
    if pypi and not for_pypi:
        raise InputError("the run has no wheel that PyPI takes", "set `local_version: false` under `wheels:`")
    service = current_service()
    for cell in cells:
        _check_tag(service.tag, cell.result)
    url = (url or service.pages_url()).rstrip("/")
    with job_signer() as signer, scratch_dir() as scratch:
        if not (signer or wheels):
            raise InputError(f"{KEY} is not set, but a release's RPMs and debs must be signed", MAKE_SECRET)
        former, staged = newest_snapshot(service, signer, scratch), scratch / "site"
        kept = restore(former, service, staged)
        key = signer.fingerprint if signer and not wheels else None
        repositories = publish_cells([path], out=staged, url=url, key=key).repositories
        if not (former.number or replace_site):
            _refuse_to_replace(url, (one.distro for one in repositories))
        snapshot = take_snapshot(staged, former.number + 1, kept, service.tag)
        new = {asset.name: staged / place for place, asset in snapshot.packages.items() if asset not in kept.values()}
        if snapshot.packages.keys() - kept:
            # Last, so that it refers only to files that are uploaded already.
            new[snapshot.name] = seal(snapshot, signer, scratch)
        version = parse_version(cells[0].result.version.replace("~", ""))
        service.begin(_notes(repositories), bool(version and version.is_prerelease))
        for name, file in new.items():
            service.upload(name, file)
        service.finish()
        _hand_over(staged, Path(site))
    if pypi:
        Path(pypi).mkdir(parents=True)
        for name in for_pypi:
            shutil.copyfile(files[name], Path(pypi, name))
    return Release(service.tag, url, tuple(map(_client_url, repositories)), tuple(new), len(kept), tuple(for_pypi))


def _check_tag(tag: str, result: Result) -> None:
    """Check that the tag names the version, and optionally the release: v1.2.0, gemm-1.2.0 or v1.2.0-2."""
    release = re.split(r"\D", result.release)[0]
    naming = naming_of(tag, result.version)  # it also takes v1.2.0-rc1 for 1.2.0rc1
    is_spelled_out = re.search(rf"(?<!\d)(?<!\d\.){re.escape(result.version)}(-{release})?$", tag)
    if not (is_spelled_out or (naming and naming.suffix in ("", f"-{release}"))):
        change = "set the version in the project's own files" if result.cell.python else "run `cukiln bump VERSION`"
        raise BuildError(
            f"the tag is {tag}, but {result.cell.id} is version {result.version}, release {release}",
            f"tag it as v{result.version}, or {change} and tag that commit",
        )


def _refuse_to_replace(url: str, repositories: Iterable[str]) -> None:
    """Refuse to overwrite an existing site. With no snapshot, a deployment would wipe out whatever Pages serves now."""
    for page in ("/", *(f"/{name}/{LEDGER}" for name in repositories)):
        try:
            with http.Session() as session, session.get(url + page, stream=True) as response:
                if response.status_code in http.TRANSIENT:
                    response.raise_for_status()
                # GitLab answers for a site that does not exist with a redirect to its login page.
                is_served = response.ok and urlsplit(response.url).path.endswith(page)
        except requests.RequestException as error:
            raise MachineError(
                f"cannot tell whether {url} is in use: {http.reason(error)}", f"if nothing there is needed, {_REPLACE}"
            ) from None
        if is_served:
            raise InputError(
                f"{url}{page} exists, and no release has a snapshot of that site, so a deployment would remove it",
                f"move that site elsewhere, and then {_REPLACE}",
            )


def _client_url(repository: Published) -> str:
    return f"{repository.url}/{Path(repository.repo_file).name}"


def _notes(repositories: Sequence[Published]) -> str:
    commands = {
        ".repo": "sudo curl -fLo /etc/yum.repos.d/{name} {url}",
        ".sources": "sudo curl -fLo /etc/apt/sources.list.d/{name} {url}",
        ".txt": "pip install -r {url}",
    }
    lines = ["To get these packages and their updates:", ""]
    for repository in repositories:
        url = _client_url(repository)
        command = commands[Path(url).suffix].format(name=Path(url).name, url=url)
        command = command.replace("yum.repos.d", "zypp/repos.d") if is_for_zypper(repository.distro) else command
        lines += [f"    # {repository.distro}", f"    {command}"]
    return "\n".join(lines) + "\n"


def _hand_over(staged: Path, site: Path) -> None:
    (staged / LOCK).unlink()
    if (size := sum(path.stat().st_size for path in staged.rglob("*"))) > PAGES_LIMIT:
        logging.getLogger(__name__).warning(
            "the site has %.1f GiB, and Pages takes 1; delete old packages from their releases to withdraw them",
            size / (1 << 30),
        )
    site.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(staged, site)

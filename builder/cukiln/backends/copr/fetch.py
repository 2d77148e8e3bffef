"""Download the log and the packages of a finished Copr build."""

import re
from contextlib import suppress
from pathlib import Path

from cukiln.backends.base import Task
from cukiln.backends.copr.project import Project
from cukiln.backends.copr.server import Fault, Missing, Refused, Server
from cukiln.errors import BuildError, InputError
from cukiln.formats.packages import open_package

_LOG = "builder-live.log"


class Gone(BuildError):
    """Copr no longer serves a build's own packages: it has pruned them, or another build has taken their place."""


def result_url(server: Server, build: int, chroot: str) -> str | None:
    """The URL of a build's results, or None if it never reached its chroot."""
    url: str | None = server.call(server.client.build_chroot_proxy.get, build, chroot).result_url
    return url


def fetch_log(server: Server, build: int, url: str | None, task: Task, scratch: Path) -> None:
    if not url:
        with suppress(Fault, Refused):  # the server answers 500 for a source build that has no log
            url = server.call(server.client.build_proxy.get_source_chroot, build, tries=1).result_url
    if url and not server.append_log(url, _LOG, scratch, task.log):
        server.append_log(url, "backend.log", scratch, task.log)  # no builder ever started


def fetch_packages(server: Server, project: Project, build: int, chroot: str, url: str, task: Task) -> None:
    if project.pulp and project.devel:
        url = f"/{chroot}-devel/".join(url.rsplit(f"/{chroot}/", 1))
    packages = server.call(server.client.build_chroot_proxy.get_built_packages, build, chroot).packages
    if all(package["arch"] == "src" for package in packages):
        raise BuildError(f"Copr build {build} has no packages", "submit it again with --no-cache")
    for package in packages:
        name = "{name}-{version}-{release}.{arch}.rpm".format_map(package)
        if not re.fullmatch(r"\w[\w.+~^-]{0,250}", name, re.ASCII):
            raise BuildError(f"Copr build {build} lists {name[:300]!r}, which is not a package's file name")
        try:
            server.download(f"{url.rstrip('/')}/{name}", task.packages / name)
        except Missing:
            raise Gone(f"Copr no longer has {name} of build {build}", "run the command again to rebuild it") from None
        _prove_origin(task.packages / name, build, project)


def _prove_origin(package: Path, build: int, project: Project) -> None:
    """Check that a downloaded package comes from this build.

    Copr gives rpmbuild the build's number, and macros.j2 puts it into every package's header. Without Pulp, each build
    has its own directory, so a package with no number is accepted there.
    """
    try:
        with open_package(package) as contents:
            stamp = re.fullmatch(r"Copr \S+ \.copr(\d+)", contents.headers.get("distribution", ""))
    except InputError:
        raise BuildError(f"Copr sent something other than a package as {package.name}") from None
    if stamp and int(stamp[1]) != build:
        raise Gone(
            f"Copr serves {package.name} of build {int(stamp[1])} in place of that of build {build}",
            "run the command again to rebuild it, or raise package.release",
        )
    if not stamp and project.pulp:
        raise Gone(
            f"cannot confirm that the {package.name} that Copr serves comes from build {build}",
            "run again; a spec of your own must include cukiln/macros.j2, and set no Distribution",
        )

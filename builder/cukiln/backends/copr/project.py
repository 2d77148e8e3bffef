"""Create or extend a Copr project for some distros. Nothing is removed from an existing project."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from cukiln.backends.copr.server import Missing, Refused, Server
from cukiln.common.downloads import public_url
from cukiln.errors import InputError
from cukiln.matrix.convert import suggest
from cukiln.matrix.facts import Distro
from cukiln.matrix.model import Matrix
from cukiln.matrix.sections.chroots import Copr


@dataclass(frozen=True)
class Project:
    owner: str
    name: str
    chroots: dict[Distro, str]
    repositories: tuple[str | None, ...]  # that the matrix asks for
    pulp: bool  # its packages are in Pulp, where a later build replaces those of the same name
    devel: bool  # its builds go into repositories that it has not yet published


def refuse_unusable(settings: Copr) -> None:
    """Refuse the repositories that Copr would reject, or whose passwords it would publish."""
    for url in filter(None, (settings.cuda_mirror, *settings.repositories)):
        if url.startswith("file://"):
            raise InputError(f"Copr's builders cannot read {url}", "serve it over https, or use the mock back end")
        if not url.startswith("copr://") and url != public_url(url):
            raise InputError(
                f"the matrix has a password for {public_url(url)}, which Copr would show to everyone",
                "let the builders read it without one, or use the mock back end",
            )


def chroot_choices(settings: Copr, distro: Distro) -> list[str]:
    """The chroots that suit a distro, best first."""
    return list(dict.fromkeys(settings.chroot(distro, name) for name in (distro.copr, *distro.copr_fallbacks)))


def choose_chroots(server: Server, settings: Copr, distros: Collection[Distro]) -> dict[Distro, str]:
    """Each distro's best chroot among those that the server has."""
    offered = [key for key in server.call(server.client.mock_chroot_proxy.get_list, tries=3) if key[:2] != "__"]
    chosen = {}
    for distro in distros:
        choices = chroot_choices(settings, distro)
        if not (present := [chroot for chroot in choices if chroot in offered]):
            raise InputError(
                f"{server.account.url} has no chroot {' or '.join(choices)}; {suggest(choices[0], offered)}",
                f"name one in copr.chroots, or exclude {distro.id}",
            )
        chosen[distro] = present[0]
    return chosen


def repository_url(server: Server, chroot: str, repository: str) -> str:
    """The address at which a builder finds one of a project's repositories."""
    if not repository.startswith("copr://"):
        return repository.replace("$chroot", chroot).replace("$distname", chroot.rsplit("-", 2)[0])
    owner, _, directory = repository.removeprefix("copr://").partition("/")
    name = directory.partition(":")[0]
    repositories: dict[str, str] = server.call(server.client.project_proxy.get, owner, name, tries=3).chroot_repos
    if chroot not in repositories:
        raise InputError(f"{repository} has no chroot {chroot}", "enable it there, or name another in copr.chroots")
    return repositories[chroot].replace(f"/{name}/{chroot}", f"/{directory}/{chroot}")


def set_up(server: Server, matrix: Matrix, distros: Collection[Distro]) -> Project:
    client, settings = server.client, matrix.file.copr
    user = server.call(client.base_proxy.auth_check, tries=3).name  # so that a wrong address fails quickly
    owner, _, name = (settings.project or re.sub(r"[^\w.-]", "-", matrix.package.name)).rpartition("/")
    owner = owner or user
    chroots = choose_chroots(server, settings, distros)
    wanted = set(chroots.values())
    try:
        try:
            project = server.call(client.project_proxy.get, owner, name)
        except Missing:
            project = server.call(client.project_proxy.add, owner, name, sorted(wanted), exist_ok=True)
        if not wanted <= project.chroot_repos.keys():
            server.call(client.project_proxy.edit, owner, name, chroots=sorted({*project.chroot_repos, *wanted}))
        for distro, chroot in chroots.items():
            present = server.call(client.project_chroot_proxy.get, owner, name, chroot).additional_repos or []
            needed = [settings.cuda_repository(distro), *settings.repositories]
            if new := [url for url in needed if url.rstrip("/") not in {old.rstrip("/") for old in present}]:
                server.call(client.project_chroot_proxy.edit, owner, name, chroot, additional_repos=[*present, *new])
    except Refused as error:
        raise InputError(
            f"cannot set up the project {owner}/{name}: {error.message}",
            "copr.project must be one that you may administer, and each copr:// repository must exist",
        ) from None
    asked = settings.cuda_mirror, *settings.repositories
    return Project(owner, name, chroots, asked, project.get("storage") == "pulp", bool(project.get("devel_mode")))

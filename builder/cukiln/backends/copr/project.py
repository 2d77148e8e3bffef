"""Make a Copr project ready for some distros. What the project has already is kept."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from cukiln.backends.copr.server import Missing, Refused, Server
from cukiln.errors import InputError
from cukiln.matrix.convert import suggest
from cukiln.matrix.facts import Distro
from cukiln.matrix.model import Matrix


@dataclass(frozen=True)
class Project:
    owner: str
    name: str
    devel_pulp: bool  # its packages are in Pulp, in the repositories that it has not yet published


def chroot_name(matrix: Matrix, distro: Distro) -> str:
    return matrix.file.copr.chroot(distro, distro.copr)


def set_up(server: Server, matrix: Matrix, distros: Collection[Distro]) -> Project:
    client, settings = server.client, matrix.file.copr
    user = server.call(client.base_proxy.auth_check, tries=3).name  # a wrong address should not take long to show
    owner, _, name = (settings.project or re.sub(r"[^\w.-]", "-", matrix.package.name)).rpartition("/")
    owner = owner or user
    wanted = {chroot_name(matrix, distro): distro for distro in distros}
    offered = [key for key in server.call(client.mock_chroot_proxy.get_list) if not key.startswith("__")]
    if absent := next((chroot for chroot in wanted if chroot not in offered), None):
        raise InputError(
            f"{server.account.url} has no chroot {absent}; {suggest(absent, offered)}",
            f"name one in copr.chroots, or exclude {wanted[absent].id}",
        )
    try:
        try:
            project = server.call(client.project_proxy.get, owner, name)
        except Missing:
            project = server.call(client.project_proxy.add, owner, name, sorted(wanted), exist_ok=True)
        if not wanted.keys() <= project.chroot_repos.keys():
            server.call(client.project_proxy.edit, owner, name, chroots=sorted({*project.chroot_repos, *wanted}))
        for chroot, distro in wanted.items():
            present = server.call(client.project_chroot_proxy.get, owner, name, chroot).additional_repos or []
            needed = [settings.cuda_repository(distro), *settings.repositories]
            if new := [url for url in needed if url.rstrip("/") not in {old.rstrip("/") for old in present}]:
                server.call(client.project_chroot_proxy.edit, owner, name, chroot, additional_repos=[*present, *new])
    except Refused as error:
        raise InputError(
            f"cannot set up the project {owner}/{name}: {error.message}",
            "name a project that you may administer in copr.project",
        ) from None
    return Project(owner, name, project.get("storage") == "pulp" and bool(project.get("devel_mode")))

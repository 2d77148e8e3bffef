"""Whether the image or chroot, the repositories, their keys and the packages of each cell exist."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

from cukiln.backends.base import Progress
from cukiln.backends.container import images
from cukiln.backends.container.engine import connect
from cukiln.backends.copr.account import read_account
from cukiln.backends.copr.project import choose_chroots, refuse_unusable, repository_url
from cukiln.backends.copr.server import Server
from cukiln.backends.mock.config import require_chroot, require_trust
from cukiln.common.downloads import public_url
from cukiln.doctor import remote
from cukiln.doctor.machine import Check
from cukiln.errors import CukilnError, InputError, MachineError
from cukiln.matrix.load import select_cells
from cukiln.matrix.model import Cell, Matrix
from cukiln.matrix.sections.container import Repository
from cukiln.matrix.support import BackendName, refusal
from cukiln.recipes import dependencies
from cukiln.render.root import make_root
from cukiln.render.variant import make_variant
from cukiln.toolchain.lockfile import Lock

ONLINE_BACKENDS: tuple[BackendName, ...] = ("container", "mock", "copr")
_T = TypeVar("_T")


class Sources(NamedTuple):
    """Where a back end gets a cell's packages."""

    repositories: list[Repository]  # NVIDIA's first; an empty key is one that the back end does not use
    whole: bool = False  # whether the list is complete; otherwise the image or the chroot adds the distro's own


def diagnose_online(matrix: Matrix, backends: Sequence[BackendName], cells: Sequence[str] = ()) -> list[Check]:
    """One check for each back end and each of the cells that it can build. Nothing is built or changed."""
    survey, chosen = _Survey(matrix), select_cells(matrix, cells)
    checks = [survey.check(cell, backend) for backend in backends for cell in chosen if not refusal(cell, backend)]
    if not checks:
        reasons = [f"{name}: {refusal(chosen[0], name)}" for name in backends]
        raise InputError("\n".join(["none of these cells can be built there", *reasons]))
    return checks


class _Survey:
    def __init__(self, matrix: Matrix) -> None:
        self.matrix, self.lock = matrix, Lock(matrix, write=False)
        self._answers: dict[object, Any] = {}

    def check(self, cell: Cell, backend: BackendName) -> Check:
        problems: list[CukilnError] = []
        unchecked: list[str] = []
        try:
            sources = {"container": self._container, "mock": self._mock, "copr": self._copr}[backend](cell, problems)
            unchecked = self._check_packages(cell, sources, problems, on_host=backend == "mock")
        except CukilnError as error:
            problems.append(error)
        return Check(
            f"{backend} {cell.id}",
            not problems,
            "\n".join(dict.fromkeys(problem.message for problem in problems)) or None,
            "; ".join(dict.fromkeys(filter(None, (problem.hint for problem in problems)))) or None,
            tuple(unchecked),
        )

    def _ask(self, problems: list[CukilnError], question: Callable[..., _T], *arguments: object) -> _T | None:
        """Run a check once for all cells that need it, and add its failure to `problems`."""
        if (key := (question, *arguments)) not in self._answers:
            try:
                self._answers[key] = question(*arguments)
            except CukilnError as error:
                self._answers[key] = error
        if isinstance(answer := self._answers[key], CukilnError):
            problems.append(answer)
            return None
        result: _T = answer
        return result

    def _container(self, cell: Cell, problems: list[CukilnError]) -> Sources:
        root = make_root(self.matrix, self.lock, cell)
        self._ask(problems, _check_image, root.base)
        return Sources([root.cuda, *root.repositories], whole=bool(root.repositories))

    def _mock(self, cell: Cell, problems: list[CukilnError]) -> Sources:
        require_trust(self.matrix)
        settings, distro = self.matrix.file.mock, cell.target
        self._ask(problems, require_chroot, settings.chroot(distro, distro.mock))
        cuda = settings.private_cuda_repository(distro)
        more = [Repository(entry.url, entry.key) for entry in settings.repositories]
        return Sources([Repository(cuda, f"{cuda}/{distro.cuda_key}.pub"), *more])

    def _copr(self, cell: Cell, _problems: list[CukilnError]) -> Sources:
        settings, distro = self.matrix.file.copr, cell.target
        refuse_unusable(settings)
        server = Server(read_account(), Progress())
        chroot = choose_chroots(server, settings, [distro])[distro]
        urls = map(partial(repository_url, server, chroot), (settings.cuda_repository(distro), *settings.repositories))
        return Sources([Repository(url, "") for url in urls])

    def _check_packages(self, cell: Cell, sources: Sources, problems: list[CukilnError], on_host: bool) -> list[str]:
        """Return what cannot be checked from here."""
        unchecked: list[str] = []
        listings: list[set[str] | None] = []
        for repository in sources.repositories:
            url, key = (_expanded(text, cell).rstrip("/") for text in (repository.url, repository.key))
            hidden = [text for text in (url, key) if "$" in text or (text.startswith("file://") and not on_host)]
            unchecked += map(public_url, hidden)
            if key and key not in hidden:
                self._ask(problems, remote.check_key, key)
            if url in hidden:
                listings.append(None)
            elif cell.target.format == "rpm":
                listings.append(self._ask(problems, remote.rpm_packages, url, cell.cpu))
            else:
                listings.append(self._ask(problems, remote.deb_packages, repository, cell.cpu))
        present = set().union(*filter(None, listings))
        absent = [name for name in make_variant(self.matrix.package, cell).build_requires if name not in present]
        nvidias = set(_from_nvidia(self.matrix, cell))
        missing = [name for name in absent if None not in listings and (sources.whole or name in nvidias)]
        if missing:
            places = ", ".join(public_url(repository.url) for repository in sources.repositories)
            fix = "choose a CUDA release that it has, or add a repository with those packages"
            problems.append(InputError(f"{', '.join(missing)} cannot be installed from {places}", fix))
        return unchecked + [name for name in absent if name not in missing]


def _from_nvidia(matrix: Matrix, cell: Cell) -> Iterator[str]:
    """The requirements that come from NVIDIA and no distro: their names or versions contain a CUDA release."""
    for dependency in dependencies(matrix.package, cell):
        if dependency.builds or "{cuda}" in (getattr(dependency, cell.target.format) or ""):
            yield from dependency.requirements(cell.target, cell.cuda)


def _expanded(url: str, cell: Cell) -> str:
    """Fill in dnf's variables in a URL, as far as their values are known."""
    release = re.search(r"[\d.]+$", cell.target.known_id)
    return url.replace("$basearch", cell.cpu.name).replace("$releasever", release[0] if release else "$releasever")


def _check_image(image: str) -> None:
    """Check that a base image exists. A local copy is enough, as it is for a build."""
    with suppress(MachineError), closing(connect()) as client:
        if images.find(client, image):
            return
    remote.check_image(image)

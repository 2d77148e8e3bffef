"""Test RPMs or debs in a clean container of their distro, with its own package manager."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from docker import DockerClient

from cukiln.audit.loader import TOOLKIT_LIBRARY
from cukiln.backends.container import images
from cukiln.backends.container.engine import connect
from cukiln.backends.container.system import ContainerSystem
from cukiln.backends.installed import install_failure, refusal
from cukiln.backends.installed.link import Linker, export_files
from cukiln.backends.installed.load import load_findings, needs_driver
from cukiln.backends.installed.paths import show_packages
from cukiln.backends.installed.root import last_lines
from cukiln.common.findings import Finding
from cukiln.common.text import counted
from cukiln.errors import MachineError
from cukiln.formats.binary import Binary
from cukiln.formats.packages import open_package
from cukiln.kit.process import Outcome
from cukiln.matrix.sections.container import Container
from cukiln.render.root import unpinned_root
from cukiln.render.templates import Templates
from cukiln.testing.commands import run_commands, wanted_steps
from cukiln.testing.file_index import clash_findings
from cukiln.testing.gpu import lend_driver_stubs
from cukiln.testing.subject import Subject, package_files
from cukiln.testing.unpacked import try_unpacked
from cukiln.testing.variants import side_by_side

_FOR_DEVELOPERS = ("-devel", "-dev", "-static", "-debuginfo", "-debugsource", "-dbg", "-dbgsym")
# The names of NVIDIA's packages, and of the libraries in them.
_NVIDIAS = re.compile(rf"{TOOLKIT_LIBRARY.pattern}|cuda-|lib(nccl|cudnn|cutensor|nvToolsExt|nvrtc)|.*-1\d-\d+$")


class CleanSystem(ContainerSystem):
    """Starts as the stock image. NVIDIA's repository is added only once something requires one of its packages."""

    def __init__(self, client: DockerClient, subject: Subject) -> None:
        matrix = subject.matrix
        self.sources = unpinned_root(matrix.file.container if matrix else Container(), subject.distro)
        super().__init__(
            client, subject.distro, subject.scratch / "shared", subject.log, bool(self.sources.repositories)
        )
        self._templates = Templates()
        # apt refuses a repository that is listed twice.
        self._has_nvidias = self.sources.cuda.url.rstrip("/") in {
            one.url.rstrip("/") for one in self.sources.repositories
        }

    def _set_up(self, call: str, what: str) -> None:
        text = f'{{% import "repositories.j2" as manager %}}{{{{ manager.{call} }}}}'
        self.follow(
            self._templates.environment.from_string(text).render(family=self.distro.family, root=self.sources), what
        )

    def add_mirrors(self) -> None:
        self._set_up("mirrors(family, root.repositories)", "the matrix's repositories")

    def install(self, packages: Sequence[str]) -> Outcome:
        if not self._has_nvidias and any(map(_NVIDIAS.match, _with_requirements(packages))):
            self._set_up('add(family, "cuda", root.cuda)', "NVIDIA's repository")
            self._has_nvidias = True
        return super().install(packages)


def _with_requirements(packages: Sequence[str]) -> Iterator[str]:
    """The package names that a package manager must find in its repositories to install these."""
    own, needed = set(), [name for name in packages if not name.startswith("/")]
    for file in (name for name in packages if name.startswith("/")):
        with open_package(Path(file)) as contents:
            own.add(contents.headers["name"])
            needed += contents.requires
    return (name for name in needed if name.partition("(")[0] not in own)


def try_in_container(subject: Subject) -> None:
    with ExitStack() as stack:
        try:
            root, has_gpu = stack.enter_context(_clean_system(subject))
        except MachineError as error:
            try_unpacked(subject, error)
            return
        subject.place = f"{subject.distro.id} container"
        _try_steps(subject, root, has_gpu)
    if subject.suite.gpu and "gpu" not in subject.steps:
        try_unpacked(subject, MachineError("the container engine cannot pass the GPU on"))


@contextmanager
def _clean_system(subject: Subject) -> Iterator[tuple[CleanSystem, bool]]:
    """Start a container with working repositories. Also return whether it has this machine's GPU."""
    with closing(connect()) as client, closing(CleanSystem(client, subject)) as root:
        subject.note(f"Starting a container of {root.sources.base} for {subject.result.cell.id}")
        image = str(images.obtain(client, root.sources.base).id)
        if not (has_gpu := bool(subject.gpu.name) and _starts_with_gpu(root, image)):
            root.start(image, online=True)
        root.add_mirrors()
        root.refresh()
        yield root, has_gpu


def _starts_with_gpu(root: CleanSystem, image: str) -> bool:
    """Start the container with the GPU, if possible.

    Without NVIDIA's container toolkit, an engine refuses or ignores that.
    """
    try:
        root.start(image, online=True, gpu=True)
    except MachineError:
        return False
    return not root.run("test -e /dev/nvidiactl || test -e /dev/dxg").code


def _try_steps(subject: Subject, root: CleanSystem, has_gpu: bool) -> None:
    name, loader = subject.result.cell.id, subject.loader
    has_exports = bool(export_files(loader))
    with subject.trying("files"):
        subject.note(f"Checking the files of {name} against {subject.distro.id}'s index")
        count = counted(len({*loader.found.files, *loader.found.links}), "path")
        subject.judge("files", clash_findings(subject, root), f"{count} looked up in the distro's index")
    with subject.trying("install", "load"):
        subject.note(f"Installing {name}")
        _install_and_load(subject, root, has_gpu)
    if not subject.has("install", "passed"):
        subject.leave_out(["load", "run", "gpu"], "the packages are not installed")
        subject.leave_out(["link"] if has_exports else [], "the packages are not installed")
        return
    if others := side_by_side(subject):
        with subject.trying("variants"):
            _add_variants(subject, root, has_gpu, {cell.result.cell.id: package_files(cell) for cell in others})
    show_packages(root, loader.found, subject.distro)
    if has_exports:
        with subject.trying("link"):
            subject.note(f"Linking against {name}")
            findings = Linker(root, loader, subject.result.cell, subject.distro).findings()
            subject.judge("link", findings, counted(len(export_files(loader)), "export"))
    steps = [step for step in wanted_steps(subject) if step == "run" or has_gpu]
    with subject.trying(*steps):
        if steps and subject.suite.requires and (done := root.install(subject.suite.requires)).code:
            hint = f"give this distro's names for them, as in `requires: {{{subject.distro.format}: [...]}}`"
            for step in steps:
                subject.record(step, "failed", f"cannot install test.requires: {refusal(done.output)}", hint)
            return
        run_commands(subject, root, steps)


def _install_and_load(subject: Subject, root: CleanSystem, has_gpu: bool) -> None:
    """Install and load the runtime packages first. The other packages' requirements could hide one that they lack."""
    loader, files = subject.loader, package_files(subject.directory)
    if needs_driver(loader) and not has_gpu:
        lend_driver_stubs(root, subject.result.cell.cuda)
    runtime = {_name_of(file): str(file) for file in files if not _name_of(file).endswith(_FOR_DEVELOPERS)}
    findings: list[Finding] = []
    first: list[Binary] = []
    if 0 < len(runtime) < len(files) and not root.install(list(runtime.values())).code:
        held = {
            one.path
            for package in loader.found.packages
            if package.headers["name"] in runtime
            for one in package.members
        }
        first = [binary for file, binary in loader.binaries.items() if file in held]
        findings += load_findings(root, loader, first, has_gpu)
        files = [file for file in files if str(file) not in runtime.values()]
    if (done := root.install(list(map(str, files)))).code:
        failure = install_failure(subject.distro, done.output)
        subject.record("install", "failed", failure.text, failure.hint, output=last_lines(done.output))
        return
    subject.record("install", "passed", counted(len(package_files(subject.directory)), "package"))
    findings += load_findings(root, loader, [one for one in loader.binaries.values() if one not in first], has_gpu)
    subject.judge("load", findings, counted(len(loader.binaries), "file"))


def _name_of(package: Path) -> str:
    with open_package(package) as contents:
        return contents.headers["name"]


def _add_variants(subject: Subject, root: CleanSystem, has_gpu: bool, others: dict[str, list[Path]]) -> None:
    """Install the other variants beside this one. Nothing may be removed, and this variant must still load."""
    subject.note(f"Installing {', '.join(others)} beside it")
    if (done := root.install([str(file) for files in others.values() for file in files])).code:
        text = f"{', '.join(others)} cannot be installed beside it: {refusal(done.output)}"
        subject.record(
            "variants", "failed", text, "keep each variant's files under its prefix", output=last_lines(done.output)
        )
        return
    findings = load_findings(root, subject.loader, list(subject.loader.binaries.values()), has_gpu)
    subject.judge("variants", findings, f"installed beside {', '.join(others)}")

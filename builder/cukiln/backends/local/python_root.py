"""What the build root of a wheel has beside the compilers: a Python, the build requirements, and auditwheel."""

import re
import tomllib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
from packaging.utils import canonicalize_name
from packaging.version import Version

from cukiln.backends.base import Session
from cukiln.backends.local.root import toolchain_of
from cukiln.backends.planning import Answer, planning
from cukiln.backends.workspace import KitFailure, Workspace, open_workspace
from cukiln.common.cache import remove_tree
from cukiln.common.downloads import public_url
from cukiln.errors import InputError
from cukiln.kit.description import WORK
from cukiln.matrix.model import Cell, Matrix
from cukiln.render import Renderer
from cukiln.render.files import DESCRIPTION, KIT, lay_out
from cukiln.render.kinds import INPUTS
from cukiln.toolchain import compile_cache, conda, environments, wheels
from cukiln.toolchain.build_root import with_distro_layout
from cukiln.toolchain.sandbox import Sandbox
from cukiln.toolchain.venv import Venv, python_specs

_TOOLS, _TOOLS_MOUNT = ("auditwheel>=6.4", "patchelf", "python-build"), "/opt/wheel-tools"
_FIT = (
    "choose another torch or CUDA release, or set `wheels.torch_index` to an index that has torch for this CUDA release"
)
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "CMakeLists.txt", "meson.build")
_SIGNS_OF_SHARING = re.compile(r"(?i)limited.api|abi3|py[-_]api|stable.abi|sabi\b|TORCH_TARGET_VERSION|py3-none")
_SECONDS = 900  # for the back end to list its requirements; a setup.py can run any code meanwhile


class _BuildSystem(msgspec.Struct, rename="kebab"):
    requires: list[str] = msgspec.field(default_factory=lambda: ["setuptools>=40.8.0"])
    build_backend: str = "setuptools"


class _PyProject(msgspec.Struct, rename="kebab"):
    build_system: _BuildSystem = msgspec.field(default_factory=_BuildSystem)


class _Project(msgspec.Struct):
    """What a project's build files show, without running them."""

    requires: list[str]
    may_ask: bool  # whether its build back end may ask for more requirements
    may_share: bool  # a guess that one wheel works for several Pythons or torch releases


class PythonRoot(NamedTuple):
    venv: Venv
    tools: conda.Pins

    @property
    def pins(self) -> list[conda.Pins]:
        return [self.venv.python, self.venv.packages, self.tools]

    def install(self, scratch: Path) -> list[Path]:
        return [environments.once_per_run(scratch, _install_tools, self.tools), *self.venv.install(scratch)]

    def added_to(self, sandbox: Sandbox, session: Session, home: Path) -> Sandbox:
        tools, *installed = self.install(session.scratch)
        cache = compile_cache.directory(session.matrix, session.cache, session.scratch)
        with_tools = sandbox.plus(read={_TOOLS_MOUNT: tools}, env={"KIT_WHEEL_TOOLS": f"{_TOOLS_MOUNT}/bin"})
        return self.venv.added_to(with_tools, installed, home / "venv", cache)


def _install_tools(pins: conda.Pins) -> Path:
    return conda.install(pins, _TOOLS_MOUNT)


def torch_index(matrix: Matrix, cell: Cell) -> str | None:
    index = matrix.file.wheels.torch_index
    return index.replace("{cuda}", cell.cuda.replace(".", "")) if index and cell.torch else None


class PythonRoots:
    def __init__(self, session: Session) -> None:
        self.session, self.matrix, self.lock = session, session.matrix, session.lock

    def pin(self, cell: Cell) -> PythonRoot:
        """Pin the cell's Python, build requirements and wheel tools. Raises an error if its torch does not fit."""
        python, lock, index = str(cell.python), self.lock, torch_index(self.matrix, cell)
        wanted = _with_torch(cell, [*self._project.requires, *self.matrix.file.wheels.build_requires])

        def root(packages: wheels.Pins) -> PythonRoot:
            venv = Venv(python, lock.environment(python_specs(python), cpu=cell.cpu), packages, index)
            return PythonRoot(venv, lock.environment(_TOOLS))

        def resolve(requirements: Sequence[str]) -> dict[str, str]:
            try:
                pins = wheels.resolve(requirements, python, index, cpu=cell.cpu)
            except InputError as error:
                raise InputError(f"{cell.id}: {error.message}", error.hint or "exclude this cell") from None
            _check_torch(cell, wheels.versions(pins))
            return pins

        def resolve_all() -> dict[str, str]:
            pins = resolve(wanted)
            more = self._ask_back_end(cell, root(pins)) if self._project.may_ask else []
            return resolve(_with_torch(cell, [*wanted, *more])) if more else pins

        key = " ".join([f"python={python}", *sorted(set(wanted)), *filter(None, [index and public_url(index)])])
        _check_torch(cell, wheels.versions(packages := lock.wheels(key, resolve_all, cell.cpu)))
        return root(packages)

    @property
    def may_share(self) -> bool:
        return self._project.may_share or self.matrix.file.wheels.stable_abi

    def _ask_back_end(self, cell: Cell, python: PythonRoot) -> list[str]:
        """What `get_requires_for_build_wheel` asks for, if the root lacks any of it.

        The answer depends on the programs that it finds, so it runs in the cell's build root. If it fails, the build
        will too, and show why.
        """
        matrix, lock, home = self.matrix, self.lock, self.session.scratch / f"requires-{cell.id}"
        inputs = lay_out(Renderer(matrix, lock, sources=True).render(cell).files, home / "inputs", lock.epoch)
        root = toolchain_of(lock, cell).install(self.session.scratch)
        sandbox = with_distro_layout(root, home, environments.root_specs(matrix, cell))
        env = {"PYTHONPATH": f"{INPUTS}/{KIT}", "CXX": "g++"}
        sandbox = python.added_to(sandbox, self.session, home).plus(read={INPUTS: inputs}, env=env)
        try:
            workspace, _ = open_workspace(Session(matrix, lock, home, cores=1, memory=0), root.tools, inputs)
            workspace.run(
                sandbox, ["timeout", _SECONDS, "python3", "-Bsm", "kit.recipes.python", f"{INPUTS}/{DESCRIPTION}"]
            )
            asked = msgspec.json.decode(workspace.read(WORK / "asked.json"), type=dict[str, bool])
        except (KitFailure, msgspec.DecodeError):
            return []
        finally:
            remove_tree(home)
        return [] if all(asked.values()) else list(asked)

    @cached_property
    def _project(self) -> _Project:
        """Read the build files of the patched source. The answer is cached."""
        cell = self.matrix.cells[0]
        files = Renderer(self.matrix, self.lock, sources=True).render(cell).files
        answer = Answer("python project", _Project, self.lock, files)
        if project := answer.read():
            return project
        with planning(self.lock, {cell.id: files}) as (session, tools, inputs):
            try:
                workspace, _ = open_workspace(session, tools, inputs[cell.id])
            except KitFailure as failure:
                raise failure.error from None
            return answer.write(_read_project(workspace, Path(self.matrix.package.subdirectory or ".")))


def _read_project(workspace: Workspace, top: Path) -> _Project:
    files = {name: workspace.read(top / name) for name in _BUILD_FILES if (workspace.directory / top / name).exists()}
    if not files.keys() & {"pyproject.toml", "setup.py"}:
        fix = "give a source distribution, not a wheel, or set package.subdirectory"
        raise InputError(f"the source has neither {top / 'pyproject.toml'} nor {top / 'setup.py'}", fix)
    try:
        table = tomllib.loads(files.get("pyproject.toml", b"").decode("utf-8-sig"))
        system = msgspec.convert(table, _PyProject).build_system
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(f"the source's {top / 'pyproject.toml'} cannot be read: {error}") from None
    text, is_setuptools = b"\n".join(files.values()).decode("latin-1"), system.build_backend.startswith("setuptools")
    return _Project(
        [*system.requires, *["wheel"] * is_setuptools],  # old releases of setuptools need it
        may_ask=not is_setuptools or "setup_requires" in text or "fetch_build_eggs" in text,
        may_share=bool(_SIGNS_OF_SHARING.search(text)),
    )


def _with_torch(cell: Cell, requirements: Sequence[str]) -> list[str]:
    """Replace the project's requirement on torch, which names whatever it was last built with, by the cell's."""
    if not cell.torch:
        return list(requirements)
    others = [text for text in requirements if canonicalize_name(wheels.requirement(text).name) != "torch"]
    return [*others, torch_requirement(cell.torch)]


def torch_requirement(release: str) -> str:
    return f"torch=={release}{'.*' * (release.count('.') == 1)}"


def _check_torch(cell: Cell, versions: dict[str, Version]) -> None:
    """Refuse a torch that does not fit the cell. It builds extensions only with its own major CUDA release."""
    if not (torch := versions.get("torch")):
        return
    if not cell.torch:
        raise InputError(
            f"{cell.id}: the project builds against torch, but the matrix has no `torch` key",
            "list its releases, as in `torch: [2.11]`",
        )
    runtime = next((version for name, version in versions.items() if name.startswith("nvidia-cuda-runtime")), None)
    if not runtime:
        raise InputError(f"{cell.id}: torch {torch} is not built for CUDA", _FIT)
    if runtime.major != Version(cell.cuda).major:
        raise InputError(f"{cell.id}: torch {torch} is built for CUDA {runtime.major}.{runtime.minor}", _FIT)

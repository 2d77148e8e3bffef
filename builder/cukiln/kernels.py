"""List the kernels of a matrix's CUTLASS release, whether or not the matrix selects them."""

from collections.abc import Sequence

import msgspec
from packaging.version import Version

from cukiln.backends.planning import Answer, Files, planning
from cukiln.backends.workspace import KitFailure, open_workspace
from cukiln.errors import InputError
from cukiln.kit.arch import Arch
from cukiln.kit.description import WORK
from cukiln.kit.recipes.cutlass.catalog import nearest
from cukiln.kit.recipes.cutlass.generate import matches
from cukiln.matrix.convert import suggest
from cukiln.matrix.model import Cell, Matrix, Options
from cukiln.matrix.support import arch_refusal
from cukiln.recipes import recipe_for
from cukiln.render import Renderer
from cukiln.render.files import DESCRIPTION, KIT
from cukiln.render.kinds import INPUTS
from cukiln.toolchain.lockfile import Lock

OPERATIONS = ("gemm", "conv2d", "conv3d", "rank_k", "rank_2k", "trmm", "symm")


class KernelGroup(msgspec.Struct, frozen=True):
    arch: str  # "sm_80+" and "sm_70-75" are ranges; "sm_100f" is the lowest target of kernels that need a special one
    operation: str
    types: str  # "A x B -> result"
    kernels: tuple[str, ...]


def list_kernels(
    matrix: Matrix, filters: Sequence[str] = (), *, archs: Sequence[str] = (), operations: Sequence[str] = ()
) -> list[KernelGroup]:
    """The kernels that match any filter, run on any of the archs and are of any of the operations. None means all.

    The generator is told the matrix's newest CUDA release.
    """
    if not recipe_for(matrix.package).has_steps:
        raise InputError(f"the {matrix.package.recipe} recipe leaves the choice of kernels to the project")
    if unknown := [name for name in operations if name not in OPERATIONS]:
        raise InputError(f"there is no operation {unknown[0]!r}", suggest(unknown[0], OPERATIONS))
    newest = max(matrix.cells, key=lambda cell: Version(cell.cuda))
    recipe_for(matrix.package).refuse(matrix.package, [newest])
    cell = Cell(newest.cuda, "default", newest.distro, _read_archs(archs, newest), Options())
    groups = [group for group in _all_groups(matrix, cell) if not operations or group.operation in operations]
    wanted = [pattern for pattern in filters if pattern != "all"]
    names = [name for group in groups for name in group.kernels]
    release = f"CUTLASS {matrix.package.version} with CUDA {cell.cuda}"
    what = " ".join([" or ".join(operations), "kernel of", release, "for" * bool(archs), " or ".join(archs)]).strip()
    if not names:
        raise InputError(f"there is no {what}")
    for pattern in wanted:
        if not any(matches(pattern, name) for name in names):
            raise InputError(
                f"no {what} matches {pattern!r}", "\n    ".join(["the nearest names are", *nearest(pattern, names)])
            )
    if filters and "all" not in filters:
        groups = [_narrowed(group, wanted) for group in groups]
    return [group for group in groups if group.kernels]


def _narrowed(group: KernelGroup, patterns: list[str]) -> KernelGroup:
    names = tuple(name for name in group.kernels if any(matches(pattern, name) for pattern in patterns))
    return msgspec.structs.replace(group, kernels=names)


def _read_archs(texts: Sequence[str], cell: Cell) -> tuple[Arch, ...]:
    try:
        archs = sorted({Arch.of(text) for text in texts})
    except ValueError as error:
        raise InputError(str(error)) from None
    for arch in archs:
        if reason := arch_refusal(cell.toolkit, arch):
            raise InputError(reason)
    return tuple(archs)


def _all_groups(matrix: Matrix, cell: Cell) -> list[KernelGroup]:
    # Ignore the matrix's own filters, so that the cached answer stays valid when they change.
    package = msgspec.structs.replace(matrix.package, kernels=(), ignore_kernels=(), operations=())
    matrix = msgspec.structs.replace(matrix, file=msgspec.structs.replace(matrix.file, package=package))
    lock = Lock(matrix, write=False)
    files = Renderer(matrix, lock, sources=True).render(cell).files
    answer = Answer("kernels", list[KernelGroup], lock, files)
    return answer.read() or answer.write(_ask_the_kit(lock, files))


def _ask_the_kit(lock: Lock, files: Files) -> list[KernelGroup]:
    output = WORK / "kernels.json"
    command = ["python3", "-B", "-s", "-m", "kit.recipes.cutlass", f"{INPUTS}/{DESCRIPTION}", output]
    with planning(lock, {"inputs": files}) as (session, tools, inputs):
        try:
            workspace, base = open_workspace(session, tools, inputs["inputs"])
            workspace.run(base.plus(read={INPUTS: inputs["inputs"]}, env={"PYTHONPATH": f"{INPUTS}/{KIT}"}), command)
        except KitFailure as failure:
            raise failure.error from None
        return msgspec.json.decode(workspace.read(output), type=list[KernelGroup])

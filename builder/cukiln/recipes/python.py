"""Any project that builds a wheel by PEP 517."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from packaging.version import Version

from cukiln.errors import InputError
from cukiln.kit.arch import Arch, with_default_ptx
from cukiln.kit.recipes.python.options import WheelOptions
from cukiln.matrix.facts import Dependency, known_dependencies
from cukiln.matrix.model import Cell, Package
from cukiln.matrix.wheel_names import local_version, settings, wheel_name
from cukiln.recipes.placeholders import filled_values, name_archs
from cukiln.recipes.project import Project

_IN_TORCH_HEADERS = ("cccl", "cublas", "cusolver", "cusparse")
_TORCH_ARCHS = "TORCH_CUDA_ARCH_LIST"


@cache
def _torch_targets(torch: str | None) -> frozenset[str] | None:
    """The archs that a torch release builds extensions for; None if there is no limit, or none is known."""
    table = tomllib.loads((files("cukiln.matrix") / "data/torch.toml").read_text(encoding="utf-8"))
    if not torch or (release := Version(torch).release[:2]) > Version(table["newest"]).release:
        return None
    added, removed = (
        {
            target
            for since, text in table[change].items()
            if Version(since).release <= release
            for target in text.split()
        }
        for change in ("added", "removed")
    )
    return frozenset(added - removed)


def _unknown_to_torch(cell: Cell) -> list[Arch]:
    known = _torch_targets(cell.torch)
    return [arch for arch in cell.archs if known and arch.target not in known]


def torch_arch_list(cell: Cell) -> str:
    """The value of TORCH_CUDA_ARCH_LIST.

    torch fails on an arch that it does not know, even if the archs reach the build in another way. So such an arch is
    given without its suffix, or else left out.
    """
    unknown, known = _unknown_to_torch(cell), _torch_targets(cell.torch)
    plain = [Arch(arch.capability) for arch in unknown if known and str(arch.capability) in known]
    archs = {arch.target: arch for arch in (*plain, *cell.archs) if arch not in unknown}
    fallback = [Arch(80)]  # every torch and every CUDA release has it
    return ";".join(arch.dotted + "+PTX" * arch.has_ptx for arch in with_default_ptx([*archs.values()] or fallback))


def _told_archs(cell: Cell, *less: str) -> bool:
    """Whether a placeholder passes the archs to the project, not counting the environment variables in `less`."""
    env = [value for name, value in (cell.options.env or {}).items() if name not in less]
    return name_archs([*(cell.options.config_settings or {}).values(), *env])


class Python(Project):
    makes_wheels = True
    tools = ("cmake", "make", "ninja")

    def refuse(self, package: Package, cells: Iterable[Cell]) -> None:
        for cell in cells:
            if (unknown := _unknown_to_torch(cell)) and not (
                cell.options.replace_archs or _told_archs(cell, _TORCH_ARCHS)
            ):
                raise InputError(
                    f"{cell.id}: torch {cell.torch} does not know {', '.join(arch.target for arch in unknown)}",
                    "set `options.replace_archs: true`, pass the archs by a placeholder like {archs}, or list others",
                )

    def components(self, cell: Cell) -> dict[str, str]:
        return {}

    def dependencies(self, package: Package, cell: Cell) -> list[Dependency]:
        for_torch = [known_dependencies()[name] for name in _IN_TORCH_HEADERS if cell.torch]
        return [*super().dependencies(package, cell), *for_torch]

    def options_for(self, settings: dict[str, str]) -> dict[str, object]:
        """`init` finds variables only in a project's CMake files, and these settings reach CMake under any back end."""
        return {"config_settings": {f"cmake.define.{name}": value for name, value in settings.items()}}

    def kit_options(self, package: Package, cell: Cell) -> WheelOptions:
        options, index = cell.options, settings(cell).torch_index
        requires = [text for key in ("all", "wheel") for text in (options.requires or {}).get(key, ())]
        return {
            **super().kit_options(package, cell),
            "python": str(cell.python),
            "torch": cell.torch,
            "torch_archs": torch_arch_list(cell),
            "torch_index": index.replace("{cuda}", cell.cuda.replace(".", "")) if index and cell.torch else None,
            "platform": cell.target.known_id,
            "wheel_name": wheel_name(cell),
            "local_version": local_version(cell),
            "stable_local_version": local_version(cell, stable_abi=True),
            "stable_abi": settings(cell).stable_abi,
            "needs_toolkit": settings(cell).needs_toolkit,
            "release": package.release,
            "requires": [re.sub(r" *(?<![<>])= *", "==", text) for text in requires],
            "config_settings": filled_values(options.config_settings, cell),
            "replace_archs": bool(options.replace_archs),
            "own_archs": _told_archs(cell),
        }

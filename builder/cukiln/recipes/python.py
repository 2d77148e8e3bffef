"""Any project that builds a wheel by PEP 517."""

import re

from cukiln.kit.options import Options
from cukiln.matrix.facts import Dependency, known_dependencies
from cukiln.matrix.model import Cell, Package
from cukiln.recipes.placeholders import filled_values, name_archs
from cukiln.recipes.project import Project

_IN_TORCH_HEADERS = ("cccl", "cublas", "cusolver", "cusparse")


def local_version(cell: Cell) -> str:
    """What follows the + in a wheel's version, as in cu130torch2.11. It tells a variant from all others."""
    arch_set = re.findall(r"[a-z0-9]+", cell.arch_set) if cell.arch_set != "default" else []
    return ".".join([f"cu{cell.cuda.replace('.', '')}{f'torch{cell.torch}' if cell.torch else ''}", *arch_set])


class Python(Project):
    tools = ("cmake", "make", "ninja")

    def components(self, cell: Cell) -> dict[str, str]:
        return {}

    def dependencies(self, package: Package, cell: Cell) -> list[Dependency]:
        for_torch = [known_dependencies()[name] for name in _IN_TORCH_HEADERS if cell.torch]
        return [*super().dependencies(package, cell), *for_torch]

    def kit_options(self, package: Package, cell: Cell) -> Options:
        options = cell.options
        requires = [text for key in ("all", "wheel") for text in (options.requires or {}).get(key, ())]
        return super().kit_options(package, cell) | {
            "python": str(cell.python),
            "torch": cell.torch,
            "platform": cell.target.known_id,
            "local_version": local_version(cell),
            "release": package.release,
            "requires": [re.sub(r" *(?<![<>])= *", "==", text) for text in requires],
            "config_settings": filled_values(options.config_settings, cell),
            "replace_archs": bool(options.replace_archs),
            "own_archs": name_archs([*(options.config_settings or {}).values(), *(options.env or {}).values()]),
        }

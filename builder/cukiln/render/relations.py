"""A matrix's relations to other packages, in the syntax of the cell's kind of package."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from cukiln.common.versions import package_version
from cukiln.matrix.model import Cell, Package
from cukiln.render.kinds import kind_of

Written = Mapping[Any, tuple[str, ...]]  # lists under `all`, `rpm` and `deb`


class Relations(NamedTuple):
    provides: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    obsoletes: tuple[str, ...] = ()

    @property
    def breaks(self) -> tuple[str, ...]:
        """The `obsoletes` that name a version. A deb lists them under Breaks."""
        return tuple(one for one in self.obsoletes if "(" in one)


def full_version(package: Package, cell: Cell) -> str:
    """The epoch, version and release, as the spec or the control file writes them."""
    epoch = f"{package.epoch}:" if package.epoch else ""
    if cell.target.format == "rpm":
        return f"{epoch}%{{version}}-%{{release}}"
    return f"{epoch}{package_version(package.version)}-{package.release}{cell.target.dist}"


def spelled(written: Written | None, package: Package, cell: Cell) -> tuple[str, ...]:
    """A relation in this package format's syntax. Names with brackets, such as pkgconfig(x), exist only in rpm."""
    kind, relations = cell.target.format, []
    for text in (text for key, texts in (written or {}).items() if key in ("all", kind) for text in texts):
        name, *bound = re.split(r" *([<>]?=|[<>]) *", text.replace("{cuda}", cell.cuda.replace(".", "-")))
        if kind == "deb" and "(" in name:
            continue
        if bound[1:] == ["{version}"]:
            bound[1] = full_version(package, cell)
        if bound and kind == "deb":
            bound = [f"({bound[0] * 2 if bound[0] in ('<', '>') else bound[0]} {bound[1]})"]
        relations.append(" ".join([kind_of(cell).name(name), *bound]))
    return tuple(relations)


def relations(package: Package, cell: Cell, components: Iterable[str]) -> dict[str, Relations]:
    """The relations of each component: the runtime package and its subpackages."""

    def of(*owners: object) -> Relations:
        """For each kind of relation, the first owner that sets it counts."""
        values = ([getattr(owner, key, None) for owner in owners] for key in Relations._fields)
        written = (next((one for one in choices if one is not None), None) for choices in values)
        return Relations(*(spelled(one, package, cell) for one in written))

    return {"runtime": of(cell.options, package)} | {name: of(package.subpackages.get(name)) for name in components}

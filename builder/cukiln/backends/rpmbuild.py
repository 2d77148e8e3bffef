"""The rpmbuild command line that repeats its bytes."""

from cukiln.matrix.model import Cell
from cukiln.schedule.workspace import INPUTS

TOP = "/build/rpm"
PACKAGES = "/build/packages"


def within_limits(command: list[str], cores: int, memory: int) -> list[str]:
    return ["env", f"KIT_CORES={cores}", f"KIT_MEMORY={memory}", *command]


def rpmbuild_command(spec: str, cell: Cell, cores: int, memory: int, more: dict[str, str] | None = None) -> list[str]:
    """For a root with the cell's files at INPUTS, PACKAGES to write to, and SOURCE_DATE_EPOCH set."""
    macros = {
        "_topdir": TOP,
        "_tmppath": f"{TOP}/tmp",
        "_sourcedir": INPUTS,
        "_specdir": INPUTS,
        "_rpmdir": PACKAGES,
        "_srcrpmdir": PACKAGES,
        "_rpmfilename": "%%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm",
        "_buildhost": "cukiln",
        "dist": cell.target.dist,
        "use_source_date_epoch_as_buildtime": "1",
        **(more or {}),
    }
    defines = [word for name, value in macros.items() for word in ("--define", f"{name} {value}")]
    return within_limits(["rpmbuild", "-ba", *defines, f"{INPUTS}/{spec}"], cores, memory)

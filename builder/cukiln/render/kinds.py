"""The kinds of package: what each is named, which files describe it, and the command that builds it.

The commands expect a root with the cell's files at INPUTS, TOP and PACKAGES to write to, and SOURCE_DATE_EPOCH set.
"""

from collections.abc import Mapping
from typing import Protocol

from cukiln.kit.cpu import Cpu, this_cpu
from cukiln.matrix.facts import known_dependencies
from cukiln.matrix.model import Cell, Package
from cukiln.render.rpm_macros import distro_macros

INPUTS, TOP, PACKAGES = "/build/SOURCES", "/build/rpm", "/build/packages"

LDFLAGS = "-Wl,-z,relro -Wl,-z,now -Wl,-z,noexecstack"


def cxxflags(cpu: Cpu) -> str:
    """The host compiler's flags wherever a distro's rpm macros do not give them.

    They are the hardening that EL 8 to 10, Fedora, Debian and Ubuntu have in common. There is one set for each CPU,
    so that the distros share their objects.
    """
    return (
        "-O2 -fexceptions -fasynchronous-unwind-tables -fstack-protector-strong -fstack-clash-protection "
        f"{cpu.hardening} -Wformat -Werror=format-security -D_FORTIFY_SOURCE=2 -D_GLIBCXX_ASSERTIONS -mtune=generic"
    )


class PackageKind(Protocol):
    compiler: str  # the distros' package of the default C++ compiler
    list_installed: str  # a shell command that prints `package <name and version>` for each installed package

    def name(self, text: str) -> str:
        """Spell a package's name as this kind allows."""

    def templates(self, package: Package) -> dict[str, str]:
        """The files that describe the packages, each with its template."""

    def command(self, package: Package, cell: Cell, macros: Mapping[str, str], check_root: bool = True) -> list[str]:
        """The command that builds the packages. With `check_root`, the root must have the build dependencies."""


class Rpm:
    compiler = "gcc-c++"
    list_installed = r"rpm -qa --qf 'package %{NAME}-%{VERSION}-%{RELEASE}.%{ARCH}\n'"

    def name(self, text: str) -> str:
        return text

    def templates(self, package: Package) -> dict[str, str]:
        return {f"{package.name}.spec": "own-spec.j2" if package.spec else "spec.j2"}

    def command(self, package: Package, cell: Cell, macros: Mapping[str, str], check_root: bool = True) -> list[str]:
        return self._rpm(["rpmbuild", "-ba", *([] if check_root else ["--nodeps"])], package, cell, macros)

    def source_command(self, package: Package, cell: Cell) -> list[str]:
        """The command that makes the source package, with conda-forge's rpm."""
        return self._rpm(["rpmbuild", "-bs", "--nodeps"], package, cell, distro_macros(cell.target))

    def parse_command(self, package: Package, cell: Cell, macros: Mapping[str, str]) -> list[str]:
        """The command that prints the spec with its macros expanded."""
        return self._rpm(["rpmspec", "--parse"], package, cell, macros)

    def _rpm(self, command: list[str], package: Package, cell: Cell, more: Mapping[str, str]) -> list[str]:
        macros = {
            "_topdir": TOP,
            "_tmppath": f"{TOP}/tmp",
            "_sourcedir": INPUTS,
            "_specdir": INPUTS,
            "_rpmdir": PACKAGES,
            "_srcrpmdir": PACKAGES,
            "_rpmfilename": "%%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm",
            "packager": package.packager.replace("%", "%%").replace("\\", "\\\\"),
            "_buildhost": "cukiln",
            "dist": cell.target.dist,
            "use_source_date_epoch_as_buildtime": "1",
            **more,
        }
        defines = [word for name, value in macros.items() for word in ("--define", f"{name} {value}")]
        return [*command, *_target(cell), *defines, f"{INPUTS}/{package.name}.spec"]


def _target(cell: Cell) -> list[str]:
    """Only where it is needed, since it resets %optflags to what an rpmrc file says."""
    return ["--target", cell.cpu.name] if cell.cpu != this_cpu() else []


def _links_the_distro(package: Package) -> bool:
    """Whether the package depends on more than NVIDIA's libraries."""
    names = (known_dependencies()[name].deb for name in package.dependencies)
    return bool(package.extra_dependencies) or any(name and "{cuda" not in name for name in names)


def lists_libraries(package: Package, cell: Cell) -> bool:
    """Whether a cell's files include the list of Debian's libraries."""
    return "libraries" in kind_of(cell).templates(package)


class Deb:
    compiler = "g++"
    list_installed = r"dpkg-query --show --showformat 'package ${Package}_${Version}_${Architecture}\n'"

    def name(self, text: str) -> str:
        return text.lower().replace("_", "-")

    def templates(self, package: Package) -> dict[str, str]:
        names = ["control", "changelog", "build-deb.sh", *(["libraries"] if _links_the_distro(package) else [])]
        return {name: f"{name}.j2" for name in names}

    def command(self, package: Package, cell: Cell, macros: Mapping[str, str], check_root: bool = True) -> list[str]:
        return ["sh", f"{INPUTS}/build-deb.sh", f"{TOP}/source", PACKAGES]


class Wheel:
    compiler, list_installed = "g++", ""  # it is built on `local` alone, which installs no distro's packages

    def name(self, text: str) -> str:
        return text

    def templates(self, package: Package) -> dict[str, str]:
        return {"build-wheel.sh": "build-wheel.sh.j2"}

    def command(self, package: Package, cell: Cell, macros: Mapping[str, str], check_root: bool = True) -> list[str]:
        return ["sh", f"{INPUTS}/build-wheel.sh", f"{TOP}/source", PACKAGES]


KINDS: dict[str, PackageKind] = {"rpm": Rpm(), "deb": Deb(), "wheel": Wheel()}


def kind_of(cell: Cell) -> PackageKind:
    return KINDS[cell.target.format]


def limits(cores: int, memory: int) -> dict[str, str]:
    """The environment variables that limit the kit to some cores and MiB of memory."""
    return {"KIT_CORES": str(cores), "KIT_MEMORY": str(memory)}

"""Link a small program against each installed CMake package and pkg-config file, with the distro's own tools."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from cukiln.audit.loader import Loader
from cukiln.backends.installed.root import System, last_line
from cukiln.backends.trial import exports
from cukiln.backends.trial.link import LINK_FLAGS, link_failure
from cukiln.common.findings import Finding
from cukiln.errors import MachineError
from cukiln.kit.arch import Arch
from cukiln.kit.process import Outcome
from cukiln.matrix.facts import Distro, find_toolkit, known_dependencies
from cukiln.results.model import CellInfo

_PROJECT = Path(exports.__file__).with_name("consumer.cmake")
# "-cuda13.0" in a package's name does not count.
_USES_TOOLKIT, _USES_FORTRAN = re.compile(rb"(?i)cuda(?!\d)|nvcc"), re.compile(rb"(?i)fortran")
_CUDA_LIBRARIES = "-lcudadevrt -lcudart_static -ldl -lrt -pthread"  # nvcc links these into every program


def export_files(loader: Loader) -> list[str]:
    return [*exports.pkg_config_files(loader.found.files), *exports.cmake_packages(loader.found.files)]


class Linker:
    def __init__(self, root: System, loader: Loader, cell: CellInfo, distro: Distro) -> None:
        self.root, self.loader, self.cell, self.distro = root, loader, cell, distro
        self.pc_files = exports.pkg_config_files(loader.found.files)
        self.packages = exports.cmake_packages(loader.found.files)
        self._generator = "Unix Makefiles"
        self.toolkit = f"/usr/local/cuda-{cell.cuda}"
        # The compiler that the distro has for this toolkit. Its default one may be too old, or too new for nvcc.
        self.cxx, self.cxx_package = "g++", "g++" if distro.format == "deb" else "gcc-c++"
        if (gcc := distro.gcc_for(find_toolkit(cell.cuda))) and gcc != distro.gcc:
            self.cxx, self.cxx_package = distro.compat_cxx.format(gcc), distro.compat_package.format(gcc)

    def findings(self) -> Iterator[Finding]:
        """Link against each export, and report the failures. Raises MachineError if the tools cannot be installed."""
        if not self.pc_files and not self.packages:
            return
        self._install_tools()
        self.root.share("project/main.cpp", b"int main() {}\n")
        self.root.share("project/CMakeLists.txt", _PROJECT)
        for file in self.pc_files:
            if (tried := self._with_pkg_config(file)).code:
                yield link_failure(file, tried.output)
        for file, name in self.packages.items():
            if (tried := self._with_cmake(file, name)).code:
                said = " ".join(tried.output.split())
                wants_components = re.search(r"(?i)considered to be NOT FOUND.*component", said)
                yield link_failure(file, tried.output, "warning" if wants_components else "error")

    def _install_tools(self) -> None:
        is_deb = self.distro.format == "deb"
        tools = {self.cxx: self.cxx_package}  # each program, with its package
        if self.pc_files:
            tools["pkg-config"] = "pkg-config" if is_deb else self.distro.renames.get("pkgconfig", "pkgconfig")
        if self.packages:
            tools["cmake"] = "cmake"
            if self.root.run("command -v ninja").code:
                tools["make"] = "make"
            else:  # a builder image has it, whereas installing make would need a network
                self._generator = "Ninja"
        self._provide(tools)

    def _provide(self, tools: dict[str, str]) -> None:
        absent = self.root.run(f"for tool in {' '.join(tools)}; do command -v $tool >/dev/null || echo $tool; done")
        wanted = [package for tool, package in tools.items() if tool in absent.output.split()]
        if wanted and (installed := self.root.install(wanted)).code:
            raise MachineError(f"cannot install {', '.join(wanted)}: {last_line(installed.output)}")

    def _may_need_toolkit(self) -> bool:
        """Whether users would have a toolkit, because they link a static library or a CUDA export."""
        return self.loader.found.has_archives or self._exports_name(_USES_TOOLKIT)

    def _exports_name(self, pattern: re.Pattern[bytes]) -> bool:
        found = self.loader.found
        texts = (tree / file for tree in found.trees for file in found.files if file.endswith((".cmake", ".pc")))
        return any(path.is_file() and pattern.search(path.read_bytes()) for path in texts)

    def _with_pkg_config(self, file: str) -> Outcome:
        search = ":".join(dict.fromkeys(f"/{posixpath.dirname(one)}" for one in (file, *self.pc_files)))
        name = posixpath.basename(file).removesuffix(".pc")
        ask = (
            f"PKG_CONFIG_PATH={shlex.quote(search)}:$PKG_CONFIG_PATH pkg-config --cflags --libs -- {shlex.quote(name)}"
        )
        link = f"{self.cxx} {self.root.mount}/project/main.cpp -o linked {shlex.join(LINK_FLAGS)}"
        script = f'flags=$({ask}) && eval "{link} $flags"'
        if (tried := self.root.run(script)).code and self._may_need_toolkit():
            self._add_toolkit(tried)
            return self.root.run(script)
        return tried

    def _with_cmake(self, file: str, name: str) -> Outcome:
        """Link against a CMake package, with C++ alone at first.

        That is enough for most. The others also need C, Fortran or a toolkit, which is a large download.
        """
        for languages in ("CXX", "C;CXX"):
            if not (tried := self._configure_and_build(file, name, languages)).code:
                return tried
        if self._exports_name(_USES_FORTRAN):
            self._provide({"gfortran": str(known_dependencies()["fortran"].package(self.distro, self.cell.cuda))})
            if not (tried := self._configure_and_build(file, name, languages := "C;CXX;Fortran")).code:
                return tried
        if not self._may_need_toolkit():
            return tried
        self._add_toolkit(tried)
        if not (tried := self._configure_and_build(file, name, languages)).code:
            return tried
        return self._configure_and_build(file, name, f"{languages};CUDA")

    def _add_toolkit(self, failed: Outcome) -> None:
        try:
            self.root.add_toolkit(self.distro, self.cell.cuda)
        except MachineError as error:
            why = link_failure("an export", failed.output).text
            raise MachineError(f"without a CUDA toolkit {why}; and {error.message}", error.hint) from None

    def _configure_and_build(self, file: str, name: str, languages: str) -> Outcome:
        own = sorted({posixpath.dirname(one) for one in self.loader.found.files if re.search(r"\.(so|a)\b", one)})
        variables = {
            "LANGUAGES": languages,
            "PACKAGE": name,
            f"{name}_DIR": f"/{posixpath.dirname(file)}",
            "PACKAGES": f"/({'|'.join(map(re.escape, own[:8]))})",  # a pattern for the places of its own libraries
            "CUDA_LIBRARIES_OF_NVCC": f"-L{self.toolkit}/{self.distro.cpu.toolkit}/lib {_CUDA_LIBRARIES}",
            "CMAKE_CUDA_ARCHITECTURES": min(map(Arch.of, self.cell.archs)).target.rstrip("f"),
            "CMAKE_C_COMPILER": self.cxx.replace("g++", "gcc"),
            "CMAKE_CXX_COMPILER": self.cxx,
            "CMAKE_CUDA_HOST_COMPILER": self.cxx,
            "CMAKE_CUDA_FLAGS": "-allow-unsupported-compiler",  # for a distro that has no GCC which nvcc knows
            "CMAKE_EXE_LINKER_FLAGS": " ".join(LINK_FLAGS),
            "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
        }
        configure = ["cmake", "-S", f"{self.root.mount}/project", "-B", "build", "-Wno-dev", "--no-warn-unused-cli"]
        configure += [f"-G{self._generator}"]
        configure += [f"-D{variable}={value}" for variable, value in variables.items()]
        script = (
            f"rm -rf build; PATH={self.toolkit}/bin:$PATH; {shlex.join(configure)} >/dev/null && cmake --build build"
        )
        return self.root.run(script, title=f"link against {file}, with {languages}")

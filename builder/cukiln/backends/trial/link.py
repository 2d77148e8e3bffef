"""Link a small program against each exported CMake target and each pkg-config file."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from cukiln.backends.trial import exports
from cukiln.backends.trial.root import MOUNT, PACKAGES, Root
from cukiln.common.findings import Finding, Severity
from cukiln.errors import MachineError
from cukiln.toolchain import conda, environments
from cukiln.toolchain.environments import COMPILERS_MOUNT

_CMAKE_MOUNT = "/opt/cmake"
# Link every library, even an unused one. Undefined symbols in shared libraries were already reported when they were
# loaded.
LINK_FLAGS = ["-Wl,--no-as-needed", "-Wl,--allow-shlib-undefined"]
# The libraries that nvcc links into every program. A static library may rely on them.
_CUDA_LIBRARIES = "-lcudadevrt -lcudart_static -ldl -lrt -pthread"
_PROBLEM = re.compile(r"(?m)^CMake Error.*\n((?:(?: .*)?\n)+)|^(.*(?:undefined ref|cannot find|error: |not found).*)")
_FIXES = {
    r"target was not found|targets are missing": "call find_dependency() for it in the package's configuration file",
    r"non-existent path|does not exist": "install that path, or keep it out of the export with $<BUILD_INTERFACE:...>",
    r"Could (not|NOT) find|was not found in the pkg": "name its package under `dependencies` or `extra_dependencies`",
    r"cannot find|missing and no known rule": "install that library, or take it out of the link interface",
    r"undefined reference": "add the source or the library that defines it to the target",
}


def link_findings(root: Root) -> Iterator[Finding]:
    files = root.loader.found.files
    packages, pc_files = exports.cmake_packages(files), exports.pkg_config_files(files)
    if not packages and not pc_files:
        return
    exports.relocate(root)
    project = root.directory / "project"
    project.mkdir()
    (project / "main.cpp").write_text("int main() {}\n")
    (project / "CMakeLists.txt").write_bytes((Path(__file__).parent / "consumer.cmake").read_bytes())
    for file in pc_files:
        yield from _try_pkg_config(root, file, pc_files)
    for file, name in packages.items():
        yield from _try_cmake(root, file, name)


def link_failure(file: str, output: str, severity: Severity = "error") -> Finding:
    output = output.replace(PACKAGES, "").replace(f"{MOUNT}/cuda", "/usr/local/cuda")
    match = _PROBLEM.search(output)
    why = " ".join(((match[1] or match[2] or "") if match else output[-300:]).split())
    why = re.sub(r"^\S*[/-]ld: | Possible reasons include.*", "", why)
    return Finding(
        kind="link-failed",
        severity=severity,
        file=file,
        text=f"a program cannot link against {file}: {why[:500]}",
        hint=next(
            (fix for sign, fix in _FIXES.items() if re.search(sign, why)), "fix the installed CMake or pkg-config file"
        ),
    )


def _library_directories(root: Root) -> list[str]:
    return list(dict.fromkeys([*root.loader.searched, root.layout.libdir.lstrip("/")]))


def _try_pkg_config(root: Root, file: str, all_files: list[str]) -> Iterator[Finding]:
    own = dict.fromkeys(f"{PACKAGES}/{posixpath.dirname(one)}" for one in (file, *all_files))
    search = ":".join([*own, f"{COMPILERS_MOUNT}/lib/pkgconfig", f"{COMPILERS_MOUNT}/share/pkgconfig"])
    name = posixpath.basename(file).removesuffix(".pc")
    asked = root.run(["env", f"PKG_CONFIG_LIBDIR={search}", "pkg-config", "--cflags", "--libs", "--", name])
    if asked.code:
        # NVIDIA's packages have pkg-config files that conda-forge's may lack.
        is_nvidias = re.search(r"Package '?(cu|nv|npp)[\w-]*-\d+\.\d+", asked.output)
        yield link_failure(file, asked.output, "warning" if is_nvidias else "error")
        return
    try:
        flags = shlex.split(asked.output)
    except ValueError:
        flags = asked.output.split()
    directories = [f"-L{PACKAGES}/{directory}" for directory in _library_directories(root)]
    linked = root.run(["g++", f"{MOUNT}/project/main.cpp", *LINK_FLAGS, *flags, *directories])
    if linked.code:
        yield link_failure(file, linked.output)


def _try_cmake(root: Root, file: str, name: str) -> Iterator[Finding]:
    sandbox = root.sandbox
    if not (root.compilers / "bin/cmake").exists():
        try:
            cmake = environments.once_per_run(root.session.scratch, conda.tool_prefix, "cmake", "ninja")
            sandbox = sandbox.plus(read={_CMAKE_MOUNT: cmake})
        except MachineError as error:
            text = f"linking against {file} was not checked, because there is no CMake: {error.message}"
            yield Finding(kind="not-tried", severity="warning", file=file, text=text, hint=error.hint)
            return
    own, cpu = [f"{PACKAGES}{root.layout.prefix}", f"{PACKAGES}/usr"], root.cell.cpu
    prefixes = [*own, *(f"{COMPILERS_MOUNT}/{path}" for path in (cpu.toolkit, "", f"{cpu.sysroot}/usr"))]
    variables = {
        "PACKAGE": name,
        f"{name}_DIR": f"{PACKAGES}/{posixpath.dirname(file)}",
        "PACKAGES": PACKAGES,
        "CUDA_LIBRARIES_OF_NVCC": f"-L{COMPILERS_MOUNT}/{cpu.toolkit}/lib {_CUDA_LIBRARIES}",
        "CMAKE_PREFIX_PATH": ";".join(prefixes),
        "CMAKE_IGNORE_PREFIX_PATH": "/;/usr",
        "CMAKE_LIBRARY_ARCHITECTURE": cpu.multiarch,
        "CMAKE_CXX_COMPILER": "g++",
        "CMAKE_C_COMPILER": "gcc",
        "CMAKE_CUDA_COMPILER": f"{COMPILERS_MOUNT}/bin/nvcc",
        "CMAKE_CUDA_ARCHITECTURES": min(root.cell.archs).target.rstrip("f"),
        "CMAKE_EXE_LINKER_FLAGS": " ".join(
            [*LINK_FLAGS, *(f"-L{PACKAGES}/{one}" for one in _library_directories(root))]
        ),
        "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
    }
    configure = ["cmake", "-S", f"{MOUNT}/project", "-B", "build", "-GNinja", "-Wno-dev", "--no-warn-unused-cli"]
    configure += [f"-D{variable}={value}" for variable, value in variables.items()]
    # Try C++ alone first. It is enough for most packages, and enabling CUDA takes seconds.
    has_fortran = (root.compilers / "bin/gfortran").exists()
    for languages in ("CXX", "C;CXX;CUDA" + ";Fortran" * has_fortran):
        script = f'PATH=$PATH:{_CMAKE_MOUNT}/bin; "$@" >/dev/null && cmake --build build -j 1'
        tried = root.run(["sh", "-c", script, "sh", *configure, f"-DLANGUAGES={languages}"], sandbox=sandbox)
        if not tried.code:
            return
    wants_components = re.search(
        r"considered to be NOT FOUND.*component", " ".join(tried.output.split()), re.IGNORECASE
    )
    yield link_failure(file, tried.output, "warning" if wants_components else "error")

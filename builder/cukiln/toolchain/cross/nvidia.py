"""The CUDA toolkit of a cross build. Its programs and most headers are this machine's, and serve every CPU.

Its libraries come from NVIDIA's wheels on PyPI, in the releases that conda-forge's solver chose for this machine.
"""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from cukiln.errors import InputError
from cukiln.formats import elf
from cukiln.kit.cpu import Cpu
from cukiln.matrix.support import BUILDER
from cukiln.toolchain import conda, wheels
from cukiln.toolchain.cross.emulator import compile_library
from cukiln.toolchain.package_index import project_files, pypi

# conda-forge's package of each library, and its project on PyPI, less `nvidia-`.
_PROJECTS = {
    **{name: name for name in ("cuda-cupti", "cuda-nvrtc", "nccl")},
    **{f"lib{name}": name for name in ("cublas", "cudnn", "cufft", "cufile", "curand", "cusolver", "cusparse", "npp")},
    **{f"lib{name}": name for name in ("nvfatbin", "nvjitlink", "nvjpeg")},
    "cuda-cudart": "cuda-runtime",
    "cuda-culibos": "cuda-culibos",
    "cuda-nvtx": "nvtx",
}
_APART_FROM_TOOLKIT = ("cudnn", "nccl")  # their projects always name a major release of CUDA
_STUB_ERRORS = {"libcuda.so": 34, "libnvidia-ml.so": 9}  # CUDA_ERROR_STUB_LIBRARY, NVML_ERROR_DRIVER_NOT_LOADED


def _library(package: str) -> str:
    return package.removesuffix("-dev").removesuffix("-static")


def is_nvidias(package: str) -> bool:
    return package.startswith("cuda-") or _library(package) in _PROJECTS


def is_replaced(package: str) -> bool:
    """Whether a wheel takes the place of a conda package. The runtime's packages have headers that no wheel has."""
    return _library(package) in _PROJECTS and _library(package) != "cuda-cudart"


def requirements(pins: Iterable[str], cuda: str) -> list[str]:
    """The wheels that match these conda packages, each as `project==version`."""
    major, found = int(cuda.partition(".")[0]), set()
    for name, version in map(conda.name_and_version, pins):
        if project := _PROJECTS.get(_library(name)):
            suffix = f"-cu{major}" if major < 13 or project in _APART_FROM_TOOLKIT else ""
            found.add(f"nvidia-{project}{suffix}=={version}")
    return sorted(found)


def resolve(wanted: Iterable[str], cpu: Cpu) -> dict[str, str]:
    return dict(_nearest_wheel(cpu, *text.split("==")) for text in wanted)


def _nearest_wheel(cpu: Cpu, project: str, version: str) -> tuple[str, str]:
    """conda-forge and PyPI may have different builds of one minor release."""
    wanted, platforms, fitting = Version(version), set(wheels.platforms(cpu)), []
    for file in project_files(project, pypi()):
        try:
            _, release, _, tags = parse_wheel_filename(file.filename)
        except InvalidWheelFilename:
            continue
        if release.release[:2] == wanted.release[:2] and any(tag.platform in platforms for tag in tags):
            closeness = release == wanted, release.release[:3] == wanted.release[:3], not file.is_yanked
            fitting.append(((closeness, release, file.filename), file))
    if not fitting:
        raise InputError(
            f"PyPI has no {project} {wanted.major}.{wanted.minor} for {cpu}",
            "choose another CUDA release, or build this cell on a machine of that CPU or on Copr",
        )
    _, best = max(fitting, key=lambda pair: pair[0])
    return best.filename, best.digests.get("sha256") or wheels.hash_at(best.url)


def retarget(prefix: Path, cpu: Cpu) -> None:
    """Turn this machine's toolkit into one for another CPU that has no libraries yet, but for the driver's stubs."""
    home = (prefix / BUILDER.toolkit).rename(prefix / cpu.toolkit)
    for link in filter(Path.is_symlink, list((prefix / "lib").glob("**/lib*"))):
        if BUILDER.toolkit in str(link.readlink()):
            link.unlink()
    for library in (home / "lib").glob("lib*"):
        if library.is_symlink() or library.is_file():
            library.unlink()
    for stub in list((home / "lib/stubs").iterdir()):
        names = _functions(stub) if stub.name in _STUB_ERRORS else []
        stub.unlink()
        if names:
            _write_stub(prefix, cpu, names, stub)


def _functions(library: Path) -> list[str]:
    symbols = elf.Elf(elf.map_file(library)).symbols(elf.SHT_DYNSYM)
    return sorted({one.name for one in symbols if one.section and one.name.startswith(("cu", "nvml"))})


def _write_stub(prefix: Path, cpu: Cpu, names: list[str], stub: Path) -> None:
    """The wheels have no stub of the driver. Like NVIDIA's, this one has every function, and each returns an error."""
    text = 'const char *nvmlErrorString(void) { return "Driver Not Loaded"; }'
    refusal = f"(void) {{ return {_STUB_ERRORS[stub.name]}; }}"
    source = stub.with_suffix(".c")
    source.write_text("\n".join(text if name == "nvmlErrorString" else f"int {name}{refusal}" for name in names))
    compile_library(prefix, cpu, ["-O0", "-nostdlib", f"-Wl,-soname,{stub.name}.1", source], stub)
    source.unlink()


def add_wheels(prefix: Path, cpu: Cpu, pins: Mapping[str, str]) -> Iterator[tuple[str, str, list[str]]]:
    """Lay the wheels out as conda-forge does. Yields each as a conda package: its name, its version and its files."""
    home, packages = prefix / cpu.toolkit, {f"nvidia-{project}": name for name, project in _PROJECTS.items()}
    for file, sha256 in pins.items():
        project, version, *_ = parse_wheel_filename(file)
        site, added = wheels.install(file, sha256, None) / wheels.SITE, []
        for part in sorted([*site.glob("nvidia/*/include"), *site.glob("nvidia/*/lib")]):
            for path in (path for path in sorted(part.rglob("*")) if path.is_file() and path.suffix != ".py"):
                added += _add_file(path, home / path.relative_to(part.parent), str(version))
        for library in [path for path in added if path.parent == home / "lib"]:
            added.append(link := prefix / "lib" / library.name)
            link.symlink_to(os.path.relpath(library, link.parent))
        name = packages.get(project) or packages[project.rpartition("-cu")[0]]
        yield f"{name}-dev" if name != "nccl" else name, str(version), [str(one.relative_to(prefix)) for one in added]


def _add_file(source: Path, target: Path, version: str) -> list[Path]:
    """A wheel has a library only under its soname. It gets its full version, and the links that a linker needs."""
    stem, is_shared, _ = target.name.partition(".so.")
    real = target.with_name(f"{stem}.so.{version}") if is_shared else target
    real.parent.mkdir(parents=True, exist_ok=True)
    real.unlink(missing_ok=True)
    try:
        real.hardlink_to(source)
    except OSError:
        shutil.copy2(source, real)
    links = sorted({target, target.with_name(f"{stem}.so")} - {real}) if is_shared else []
    for link in links:
        link.unlink(missing_ok=True)
        link.symlink_to(real.name)
    return [real, *links]

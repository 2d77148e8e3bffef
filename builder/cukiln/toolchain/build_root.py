"""Lay out a cell's toolchain as a distro would: /usr, with the toolkit in /usr/local. It is all symbolic links."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePosixPath

import msgspec

from cukiln.kit.compiler.toolkit import lay_out
from cukiln.toolchain import conda, pkg_config
from cukiln.toolchain.cross.emulator import target_of
from cukiln.toolchain.environments import COMPILERS_MOUNT, TOOLS_MOUNT
from cukiln.toolchain.sandbox import Sandbox
from cukiln.toolchain.spec_text import BUILD_TOOLS

LIBDIR = "/usr/lib64"
_MODULES = "usr/lib64/pkgconfig"

# What a distro keeps in a -devel package.
_DEVELOPMENT_FILE = re.compile(r"include/.*|(lib|share)/(pkgconfig|cmake)/.*|lib/lib[^/]*\.(a|so)")
_COMPILERS_OWN = re.compile(r"cuda-|g(cc|xx)_impl|lib(gcc|stdcxx|gomp|sanitizer)|_openmp")


class _Installed(msgspec.Struct):
    """A file in conda-meta."""

    name: str
    version: str
    files: list[str] = []


def with_distro_layout(
    sandbox: Sandbox, scratch: Path, specs: Collection[str] | None = None, *, is_debian: bool = False
) -> Sandbox:
    """Give a sandbox a distro's layout. With the cell's `specs`, libraries that only its tools depend on are hidden."""
    prefix, usr = sandbox.read[COMPILERS_MOUNT], scratch / "usr"
    cpu = target_of(prefix)
    packages = [msgspec.json.decode(note.read_bytes(), type=_Installed) for note in prefix.glob("conda-meta/*.json")]
    home = next(f"usr/local/cuda-{one.version}" for one in packages if one.name == "cuda-version")
    hidden = set() if specs is None else set(_not_asked_for(prefix, packages, specs))
    hidden |= {str(parent) for parent in _emptied(packages, hidden)}
    toolkit = {file for one in packages if one.name.startswith("cuda-") for file in one.files}
    programs = {"/".join(file.split("/")[:2]) for file in toolkit if file.startswith("bin/")}

    def entries(directory: str, pattern: str = "*") -> list[str]:
        names = (f"{directory}/{path.name}" for path in (prefix / directory).glob(pattern))
        return [f"{COMPILERS_MOUNT}/{name}" for name in names if name not in hidden and name not in programs]

    tools = [f"{TOOLS_MOUNT}/bin/{path.name}" for path in (sandbox.tools / "bin").iterdir()]
    of_glibc = [program for name in ("usr/bin", "sbin") for program in entries(f"{cpu.sysroot}/{name}")]
    _link_all(usr / "bin", [*entries("bin"), *tools, *of_glibc])
    (usr / "sbin").symlink_to("bin")
    (usr / "bin/pkg-config").unlink()  # conda-forge's wrapper adds the libraries of the tools
    (usr / "bin/pkg-config").symlink_to("pkg-config.bin")
    _link_all(usr / "include", [*entries(f"{cpu.sysroot}/usr/include"), *entries("include")])
    # Programs run on the newest libstdc++, but must be linked against the compiler's own.
    system = [*entries(f"{cpu.sysroot}/lib64"), *entries(f"{cpu.sysroot}/usr/lib64")]
    _link_all(usr / "lib64", [*system, *entries(f"{cpu.triple}/lib", "libstdc++.so"), *entries("lib")])
    _link_all(usr / "lib", entries(f"{cpu.sysroot}/usr/lib64", "locale"))
    _link_all(usr / "share", entries("share"))
    _link_all(usr / "libexec", entries("libexec"))
    lay_out(scratch / home, Path(COMPILERS_MOUNT), ["targets", "nvvm", *programs], cpu.toolkit)
    (scratch / home).with_name("cuda").symlink_to(Path(home).name)
    libdir = f"/usr/lib/{cpu.multiarch}" if is_debian else LIBDIR
    if is_debian:
        (scratch / libdir.lstrip("/")).symlink_to(LIBDIR)
    found = [file for top in ("share", "lib") for file in entries(f"{top}/pkgconfig", "*.pc")]
    names = (file.removeprefix(f"{COMPILERS_MOUNT}/") for file in found)
    (scratch / _MODULES).unlink(missing_ok=True)
    pkg_config.write_modules(prefix, names, scratch / _MODULES, libdir, f"/{home}")

    env = dict.fromkeys(("C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"), f"{COMPILERS_MOUNT}/include")
    env["PKG_CONFIG_LIBDIR"] = f"/{_MODULES}"
    # pkg-config omits these directories from its flags, as a distro's does, because the compiler searches them anyway.
    env |= {"PKG_CONFIG_SYSTEM_INCLUDE_PATH": "/usr/include", "PKG_CONFIG_SYSTEM_LIBRARY_PATH": libdir}
    env |= {"PATH": f"{COMPILERS_MOUNT}/bin:/usr/bin", "CUDA_HOME": f"/{home}", "CUDA_BIN_PATH": f"/{home}"}
    # Where the linker looks for the libraries that a library needs. It puts the sysroot before each of these.
    (scratch / "ld.so.conf").write_text(f"/../../lib\n/../../{cpu.toolkit}/lib\n", encoding="ascii")
    mounts = {"/usr": usr, "/sbin": usr / "bin"}
    mounts[f"{COMPILERS_MOUNT}/{cpu.sysroot}/etc/ld.so.conf"] = scratch / "ld.so.conf"
    for top in sorted({name.partition("/")[0] for name in hidden}):
        mounts |= _without(prefix, top, hidden, scratch / "visible")
    return sandbox.plus(read=mounts, env=env)


def _link_all(directory: Path, targets: list[str]) -> None:
    """Link the targets into one directory. If two have the same name, the first wins."""
    directory.mkdir(parents=True)
    for name, target in {Path(target).name: target for target in reversed(targets)}.items():
        (directory / name).symlink_to(target)


def _not_asked_for(prefix: Path, packages: list[_Installed], specs: Collection[str]) -> Iterator[str]:
    """The development files of the libraries that are installed only because a tool or the toolkit depends on them."""
    files: dict[str, list[str]] = {}
    for one in packages:  # a cross build may have a package for each CPU
        files.setdefault(one.name, []).extend(filter(_DEVELOPMENT_FILE.fullmatch, one.files))
    in_lib = (prefix / file for listed in files.values() for file in listed if file.startswith("lib/"))
    links = {str(path.relative_to(prefix)): str(path.readlink()) for path in in_lib if path.is_symlink()}
    toolchain = {
        one.name
        for one in packages
        if _COMPILERS_OWN.match(one.name)
        or any("targets/" in file or "targets/" in links.get(file, "") for file in one.files)
    }
    usable = toolchain | _with_dependencies(specs, conda.depends(prefix), toolchain | BUILD_TOOLS)
    for name in files.keys() - usable:
        yield from (file for file in files[name] if file in links or not file.endswith(".so"))


def _with_dependencies(specs: Collection[str], depends: Mapping[str, list[str]], tools: set[str]) -> set[str]:
    """The packages of these specs and all that they depend on, except through one of the `tools`."""
    found, left = set(), list(specs)
    while left:
        name = conda.spec_name(left.pop())
        if name not in found:
            found.add(name)
            left += [] if name in tools else depends.get(name, [])
    return found


def _emptied(packages: list[_Installed], hidden: set[str]) -> set[PurePosixPath]:
    """The directories, below the top ones, that hold only hidden files."""
    candidates = {parent for file in hidden for parent in PurePosixPath(file).parents[:-2]}
    starts = tuple(f"{directory}/" for directory in candidates)
    kept = (file for package in packages for file in package.files if file not in hidden and file.startswith(starts))
    return candidates - {parent for file in kept for parent in PurePosixPath(file).parents}


def _without(prefix: Path, directory: str, hidden: set[str], scratch: Path) -> dict[str, Path]:
    """The mounts that show a directory of the prefix without its hidden files. All else keeps its real path."""
    (scratch / directory).mkdir(parents=True)
    mounts = {f"{COMPILERS_MOUNT}/{directory}": scratch / directory}
    for path in (prefix / directory).iterdir():
        name = f"{directory}/{path.name}"
        if name in hidden:
            continue
        if path.is_symlink():
            (scratch / name).symlink_to(path.readlink())
        elif path.is_dir() and any(one.startswith(f"{name}/") for one in hidden):
            mounts |= _without(prefix, name, hidden, scratch)
        else:
            (Path.mkdir if path.is_dir() else Path.touch)(scratch / name)
            mounts[f"{COMPILERS_MOUNT}/{name}"] = path
    return mounts

"""Walk packages, directories and single files, and gather what the checks need."""

import os
import posixpath
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from cukiln.audit.device import Module, Seen, read_modules
from cukiln.audit.mentions import Mention, find_mention
from cukiln.audit.package import Package, unpack
from cukiln.errors import InputError
from cukiln.formats import ar, elf, fatbin
from cukiln.formats.binary import Binary, read_binary
from cukiln.formats.limits import reading
from cukiln.formats.packages import SUFFIXES, head_of, open_package, package_format
from cukiln.kit.cpu import CPUS, Cpu

_EXPORTED_FILE = re.compile(rb'"\$\{_IMPORT_PREFIX\}/([^"$]+)"')
_MAX_LINKS = 40  # as in Linux
_DEBUG_PACKAGES = ("-debuginfo", "-debugsource", "-dbgsym")


@dataclass
class Inventory:
    scratch: Path  # holds the unpacked packages for as long as the scan is open
    modules: list[Module] = field(default_factory=list)
    binaries: list[Binary] = field(default_factory=list)
    seen: Seen = field(default_factory=dict)
    mentions: dict[str, Mention] = field(default_factory=dict)
    exported_files: dict[str, list[str]] = field(default_factory=dict)  # by the CMake file that lists them
    loader_directories: list[str] = field(default_factory=list)  # from the packages' files in ld.so.conf.d
    has_archives: bool = False
    relocatable_archives: list[str] = field(default_factory=list)  # those that still need a device link
    # The remaining fields are filled only for packages.
    packages: list[Package] = field(default_factory=list)
    trees: list[Path] = field(default_factory=list)
    files: set[str] = field(default_factory=set)
    directories: set[str] = field(default_factory=set)
    links: dict[str, str] = field(default_factory=dict)

    @property
    def requires(self) -> list[str] | None:
        """What the packages require, or None if no package was read."""
        return [name for package in self.packages for name in package.requires] if self.packages else None

    @property
    def uses_cuda(self) -> bool:
        """Whether anything may call CUDA. False only if there are binaries and it is certain that none does."""
        return self.has_archives or not self.binaries or any(binary.uses_cuda for binary in self.binaries)

    @property
    def cpu(self) -> Cpu:
        """The one that the packages name, or else the one that most binaries are for."""
        named = filter(None, (package.cpu for package in self.packages))
        return next(named, None) or max(CPUS.values(), key=[binary.cpu for binary in self.binaries].count)

    def follow(self, path: str) -> str:
        """Resolve a path's symbolic links as on a machine that has the packages installed."""
        done: list[str] = []
        todo, links_left = path.split("/")[::-1], _MAX_LINKS
        while todo:
            if (part := todo.pop()) == "..":
                done = done[:-1]
            elif (target := self.links.get("/".join([*done, part]))) is not None and (links_left := links_left - 1) > 0:
                done = [] if target.startswith("/") else done
                todo += target.split("/")[::-1]
            elif part not in ("", "."):
                done.append(part)
        return "/".join(done)

    def holds(self, path: str) -> bool:
        return (target := self.follow(path)) in self.files or target in self.directories

    def add(self, package: Package, tree: Path) -> None:
        self.packages.append(package)
        self.trees.append(tree)
        for parent in {posixpath.dirname(member.path) for member in package.members}:
            self.directories.update(map(str, [PurePosixPath(parent), *PurePosixPath(parent).parents]))
        for member in package.members:
            if member.kind == "symlink":
                self.links[member.path] = member.target
            else:
                (self.directories if member.kind == "directory" else self.files).add(member.path)


def _holds_code(path: Path) -> bool:
    return head_of(path).startswith((elf.MAGIC, ar.MAGIC, fatbin.MAGIC)) or path.suffix == ".ptx"


def _files_under(directory: Path) -> list[Path]:
    return sorted(path for path in directory.rglob("*") if path.is_file() and not path.is_symlink())


def _inputs(path: Path) -> Iterator[tuple[Path, str]]:
    """The files to audit for `path`, with their names. A directory with packages at its top gives only those."""
    if not path.is_dir():
        if not package_format(path) and not _holds_code(path):
            raise InputError(f"{path} is not an RPM, deb, wheel, 64-bit ELF file, archive, fat binary or PTX file")
        yield path, path.name
        return
    found = [file for file in sorted(path.iterdir()) if _is_package(file)]
    found = found or [file for file in _files_under(path) if _is_package(file) or _holds_code(file)]
    if not found:
        raise InputError(f"{path} contains no package or binary")
    yield from ((file, file.relative_to(path).as_posix()) for file in found)


def _is_package(path: Path) -> bool:
    return path.suffix in SUFFIXES and path.is_file()


def _is_installable_code(package: Path) -> bool:
    """False for source and debug packages, which repeat the others or contain nothing that runs."""
    with open_package(package) as contents:
        return not contents.is_source and not contents.headers.get("name", "").endswith(_DEBUG_PACKAGES)


@contextmanager
def scanned(paths: Sequence[Path]) -> Iterator[Inventory]:
    with tempfile.TemporaryDirectory(prefix="cukiln-audit-") as scratch:
        inventory, files = Inventory(Path(scratch).resolve()), []
        for index, (path, name) in enumerate(found for given in paths for found in _inputs(given)):
            if not _is_package(path) and not package_format(path):
                files.append((path, name))
            elif _is_installable_code(path):
                root = inventory.scratch / str(index)
                inventory.add(package := unpack(path, root), root)
                files += [(root / one.path, one.path) for one in package.members if one.kind in ("file", "hardlink")]
        if not files and inventory.requires is None:
            raise InputError("there is no built code in a source or debug package", "audit the binary package")
        # Static libraries go last, so that a kernel in both kinds is listed under the shared one.
        for path, name in sorted(files, key=lambda file: (file[1].endswith(".a"), file[1])):
            if not name.startswith("usr/lib/debug/"):
                with reading(name):
                    (_scan_code if _holds_code(path) else _scan_text)(path, name, inventory)
        yield inventory


def _scan_code(path: Path, name: str, inventory: Inventory) -> None:
    data = elf.map_file(path)
    inventory.modules += read_modules(data, name, inventory.seen)
    inventory.has_archives |= data[:8] == ar.MAGIC
    if data[:8] == ar.MAGIC and _needs_device_link(data):
        inventory.relocatable_archives.append(name)
    if elf.is_elf(data) and (host := elf.Elf(data)).type != elf.ET_REL and host.machine != elf.EM_CUDA:
        inventory.binaries.append(read_binary(path, host, name))


def _needs_device_link(archive: memoryview) -> bool:
    """Whether an archive still needs a device link.

    Each object with relocatable device code calls a function that only the device link defines.
    """
    objects = [elf.Elf(member) for _, member in ar.read_ar(archive) if elf.is_elf(member)]
    if not any("__nv_relfatbin" in one.by_name for one in objects):
        return False
    symbols = (symbol for one in objects for symbol in one.symbols(elf.SHT_SYMTAB))
    ours = [symbol for symbol in symbols if symbol.name.startswith("__cudaRegisterLinkedBinary")]
    return bool({one.name for one in ours if not one.section} - {one.name for one in ours if one.section})


def _scan_text(path: Path, name: str, inventory: Inventory) -> None:
    data = elf.map_file(path)
    if mention := find_mention(name, data):
        inventory.mentions[name] = mention
    if name.endswith(".cmake"):
        lines = re.findall(rb"(?i)_import_check_files_for_.*", data)
        inventory.exported_files[name] = [os.fsdecode(file) for line in lines for file in _EXPORTED_FILE.findall(line)]
    elif name.startswith("etc/ld.so.conf.d/"):
        inventory.loader_directories += (os.fsdecode(one).strip("/") for one in re.findall(rb"(?m)^\s*(/\S+)", data))

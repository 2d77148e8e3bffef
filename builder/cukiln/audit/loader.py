"""Find each binary's libraries and symbols by the rules of the dynamic loader, without running it."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from packaging.version import Version

from cukiln.audit.scan import Inventory
from cukiln.common.findings import MAX_SOURCES, Finding, and_more
from cukiln.formats.binary import Binary
from cukiln.kit.cpu import CPUS, X86_64
from cukiln.kit.driver import DRIVER_LIBRARY
from cukiln.kit.packaging.foreign import SYSTEM_LIBRARY as SYSTEM_LIBRARY
from cukiln.matrix.facts import Distro

# The CUDA toolkit. Like the C and C++ runtimes, it versions every symbol.
TOOLKIT_LIBRARY = re.compile(
    r"lib(cudart|cublas(Lt)?|cufftw?|cufile|cupti|curand|cusolver(Mg)?|cusparse|npp[a-z]+|nvJitLink|nvjpeg|nvrtc)\.so"
)
_DRIVER_SYMBOLS = {"libcuda.so.1": re.compile(r"cu[A-Z]"), "libnvidia-ml.so.1": re.compile(r"nvml[A-Z]")}
_DRIVER_SYMBOLS["libcufile.so.0"] = re.compile(r"cuFile")  # the only toolkit library without symbol versions
_PYTHON_SYMBOL = re.compile(r"_?Py")
# From glibc 2.34 these are in libc itself, so they bind even if their old library is not linked.
_MERGED_INTO_LIBC = re.compile(
    r"(dl(m?open|close|v?sym|error|addr1?|info)|openpty|forkpty)$|(_*pthread|sem|shm|timer|aio|mq|thrd|mtx|cnd)_"
)
_LIBRARY_DIRECTORIES = ("lib", "lib64", *(cpu.multiarch for cpu in CPUS.values()))
_SEARCHED = {
    "rpm": ("usr/lib64", "lib64", "usr/lib", "lib"),
    "deb": ("usr/local/lib", "usr/lib/{multiarch}", "lib/{multiarch}", "usr/lib", "lib"),
    "wheel": (),
}


class Closure(NamedTuple):
    """The libraries that the loader loads along with one binary. Each missing name maps to a binary that needs it."""

    own: dict[str, Binary]  # by file, starting with the binary itself
    by_name: dict[str, Binary]  # its own libraries again, by the names under which they are needed
    outside: dict[str, Binary]
    out_of_reach: dict[str, Binary]  # in the packages, but not where the loader looks


def run_path(binary: Binary) -> list[str]:
    """A binary's search directories as paths in the package."""
    origin = f"/{posixpath.dirname(binary.file)}"
    paths = (re.sub(r"\$(ORIGIN|\{ORIGIN\})", lambda _: origin, entry) for entry in binary.search_path)
    values = "lib64", f"lib/{(binary.cpu or X86_64).multiarch}"
    spelled = (re.sub(r"\$(LIB|\{LIB\})", lib, path) for path in paths for lib in values)
    return [posixpath.normpath(path).lstrip("/") for path in dict.fromkeys(spelled) if path.startswith("/")]


def is_from_elsewhere(library: str) -> bool:
    """Whether a library comes from the distro, the toolkit or the driver."""
    return bool(SYSTEM_LIBRARY.match(library) or TOOLKIT_LIBRARY.match(library) or re.match(DRIVER_LIBRARY, library))


class Loader:
    def __init__(self, found: Inventory, distro: Distro | None) -> None:
        self.found, self.cpu = found, found.cpu
        self.binaries = {binary.file: binary for binary in found.binaries if binary.cpu == self.cpu}
        usual = (place.format(multiarch=self.cpu.multiarch) for place in _SEARCHED[distro.format if distro else "rpm"])
        self.searched = [*found.loader_directories, *usual]
        self._merged = not distro or Version(distro.glibc) >= Version("2.34")
        self._by_name = {binary.soname: binary for binary in self.binaries.values()}
        for path in (*self.binaries, *found.links):
            if binary := self.binaries.get(found.follow(path)):
                self._by_name.setdefault(posixpath.basename(path), binary)
        self.closures = {file: self._closure(binary) for file, binary in self.binaries.items()}

    def _find(self, name: str, directories: Iterable[str]) -> Binary | None:
        for path in [name] if "/" in name else (f"{directory}/{name}" for directory in directories):
            if binary := self.binaries.get(self.found.follow(path)):
                return binary
        # ldconfig makes the link for a soname in the directories that it knows.
        named = self._by_name.get(name)
        return named if named and named.soname == name and posixpath.dirname(named.file) in self.searched else None

    def _closure(self, root: Binary) -> Closure:
        closure, names = Closure({root.file: root}, {}, {}, {}), {root.soname}
        queue: list[tuple[Binary, list[str]]] = [(root, [])]
        for user, inherited in queue:  # the loop appends to the queue
            # An RPATH also applies to indirect dependencies. A RUNPATH does not, and disables inherited RPATHs.
            passed_on = inherited if user.has_runpath else [*run_path(user), *inherited]
            directories = [*(run_path(user) if user.has_runpath else passed_on), *self.searched]
            for name in [name for name in user.needed if name not in names]:
                names.add(name)
                library = self._find(name, directories)
                if not library and not is_from_elsewhere(name) and (library := self._by_name.get(name)):
                    closure.out_of_reach[name] = user
                if not library:
                    closure.outside[name] = user
                    continue
                closure.by_name[name] = library
                if library.file not in closure.own:
                    closure.own[library.file] = library
                    queue.append((library, passed_on))
        return closure

    def is_public(self, binary: Binary) -> bool:
        """Whether any program may link to this library. The others are plug-ins, which a specific program loads."""
        directory = posixpath.dirname(binary.file)
        in_place = directory in self.searched or posixpath.basename(directory) in _LIBRARY_DIRECTORIES
        is_module = any(name.startswith("PyInit_") for name in binary.defined)
        # Makefiles seldom set a soname. In a directory that the loader searches, the file name is enough.
        is_named = binary.has_soname or (directory in self.searched and binary.soname.startswith("lib"))
        return in_place and is_named and not binary.is_program and not is_module

    @cached_property
    def _public(self) -> list[Binary]:
        return [binary for binary in self.binaries.values() if self.is_public(binary)]

    @cached_property
    def entry_points(self) -> list[Binary]:
        """The binaries that must load on their own."""
        return [*(binary for binary in self.binaries.values() if binary.is_program), *self._public]

    def unexplained(self, binary: Binary, symbols: Iterable[str]) -> list[str]:
        """A binary's undefined symbols that not even a program which loads it as a plug-in could define."""
        left = {
            name
            for name in symbols
            if not _PYTHON_SYMBOL.match(name) and not (self._merged and _MERGED_INTO_LIBC.match(name))
        }
        if left and not binary.is_program:
            is_public = self.is_public(binary)
            for other in self.binaries.values():
                if not is_public or other.is_program or binary.file in self.closures[other.file].own:
                    left -= other.defined
        return sorted(left)

    def symbol_findings(self, whole: bool) -> Iterator[Finding]:
        """Report undefined symbols, but only where every library that could define them is known.

        Without `whole`, the program that loads a plug-in may be among the packages that were not given.
        """
        exposed = {file for library in self._public for file in self.closures[library.file].own}
        for binary in self.binaries.values():
            own, _, outside, _ = self.closures[binary.file]
            if not all(SYSTEM_LIBRARY.match(x) or TOOLKIT_LIBRARY.match(x) or x in _DRIVER_SYMBOLS for x in outside):
                continue
            driver = [pattern for library, pattern in _DRIVER_SYMBOLS.items() if library in outside]
            left = binary.unversioned.difference(*(one.defined for one in (own if whole else self.binaries).values()))
            if missing := self.unexplained(binary, (x for x in left if not any(one.match(x) for one in driver))):
                yield undefined_finding(binary, missing, whole and (binary.is_program or binary.file in exposed))

    def reach_findings(self) -> Iterator[Finding]:
        loaded_anyway = {one.soname for root in self.entry_points for one in self.closures[root.file].own.values()}
        for binary in self.binaries.values():
            directory = posixpath.dirname(binary.file)
            on_path = directory in self.searched if self.is_public(binary) else re.fullmatch(r"(usr/)?s?bin", directory)
            for name, user in self.closures[binary.file].out_of_reach.items():
                if binary not in self.entry_points and name in loaded_anyway:
                    continue
                place = posixpath.dirname(self._by_name[name].file)
                relative = posixpath.relpath(f"/{place}", f"/{posixpath.dirname(user.file)}")
                yield Finding(
                    kind="missing-library",
                    # A launcher script may set LD_LIBRARY_PATH for programs outside PATH.
                    severity="error" if on_path else "warning",
                    file=user.file,
                    text=f"{user.file} needs {name}, which is in /{place}, where the loader does not look",
                    hint=f"give its target the INSTALL_RPATH $ORIGIN/{relative}".removesuffix("/."),
                )


def undefined_finding(binary: Binary, symbols: Collection[str], is_fatal: bool) -> Finding:
    first, hint = min(symbols), "add the missing source or library; linking with -Wl,--no-undefined shows which"
    if first.startswith("__cudaRegisterLinkedBinary"):
        hint = "its relocatable device code was never linked; set CUDA_RESOLVE_DEVICE_SYMBOLS on the target"
    return Finding(
        kind="undefined-symbol",
        severity="error" if is_fatal else "warning",
        file=binary.file,
        count=len(symbols),
        text=f"{binary.file} uses {first}{and_more(symbols)}, but links to no library that defines it",
        hint=hint
        if is_fatal
        else f"this is fine for a plug-in if the program that loads it defines the symbol; otherwise {hint}",
        sources=tuple(sorted(symbols)[:MAX_SOURCES]),
    )

"""Finish the staged trees, and merge them into rpm's build root with a list of each package's files."""

from __future__ import annotations

import glob
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from .. import KitError
from ..description import WORK, Description, Layout, tool
from ..driver import DRIVER_LIBRARY
from ..process import check
from . import findings, headers, kernels, rules, vendored
from .exports import needed_packages
from .marks import Marks, normalise_modes
from .tree import (
    DEVEL_REQUIRES,
    LICENCES,
    STAGE,
    entries,
    is_directory,
    is_linked_elf,
    place,
    relative_entries,
    settings,
    staged_files,
)

__all__ = ["STAGE", "add_licences", "begin", "entries", "finish", "inspect_root", "install", "is_linked_elf", "place"]

OWN_NAMES = WORK / "own-names.regex"
SONAMES = WORK / "sonames"
_STARTED = WORK / "started"  # its time is that of the build's start
LICENCE_NAME = re.compile(r"(\w+[-_.])?(UN)?(LICEN[CS]E|COPYING|COPYRIGHT|NOTICE)", re.IGNORECASE)
_CODE = (
    ".py",
    ".sh",
    ".c",
    ".cc",
    ".cpp",
    ".cu",
    ".h",
    ".hpp",
    ".cmake",
    ".in",
    ".json",
    ".yaml",
    ".yml",
    ".toml",
    ".o",
)

# Directories that the distro owns.
_SYSTEM_DIRECTORIES = ["bin", "sbin", "libexec", "include", "local/bin", "local/include", "local/lib", "local/lib64"]
_SYSTEM_DIRECTORIES += [f"share/{name}" for name in ("aclocal", "cmake", "doc", "info", "locale", "pkgconfig")]
_SYSTEM_DIRECTORIES += [f"share/man/man{section}" for section in range(1, 10)]
_SYSTEM_DIRECTORIES += ["share/licenses", "lib/debug", "lib64/cmake", "lib64/pkgconfig"]
_OUTSIDE_PREFIX = ("etc/ld.so.conf.d", "etc/opt", "etc/profile.d", "opt", "var/lib", "var/opt")
_RPM_MARKS = {"config": "%config(noreplace) ", "doc": "%doc ", None: ""}


def _write_lines(file: Path, lines: Iterable[str]) -> None:
    file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def add_licences(description: Description, layout: Layout, directory: Path) -> None:
    """Stage the licence files that lie in one directory of the source, or in its LICENSES directory."""
    home = LICENCES / description.name / directory.name
    for entry in sorted(directory.iterdir()):
        if LICENCE_NAME.match(entry.name) and entry.suffix not in _CODE:
            for file in sorted(entry.iterdir()) if is_directory(entry) else [entry]:
                if file.is_file() and not is_linked_elf(file):
                    shutil.copyfile(file, place("runtime", home / file.relative_to(directory)))


def _present_sonames(description: Description, layout: Layout) -> list[str]:
    """Check that the sonames in the matrix are installed. A changed soname would break the programs that use it."""
    sonames = list(description.options.get("sonames", []))
    libraries = STAGE.glob(f"*/{layout.libdir}/*.so*")
    installed = sorted(file.name for file in libraries if STAGE / "devel" not in file.parents)
    if missing := [soname for soname in sonames if soname not in installed]:
        have = ", ".join(installed) or "none"
        raise KitError(f"{missing[0]} is not among the installed libraries ({have}): update package.sonames")
    return sonames


def begin() -> None:
    """Start a build, with an empty stage."""
    shutil.rmtree(STAGE, ignore_errors=True)
    WORK.mkdir(exist_ok=True)
    _STARTED.touch()


def finish(description: Description, layout: Layout) -> None:
    """Turn what a recipe has staged into the packages' final files."""
    STAGE.mkdir(exist_ok=True)
    add_licences(description, layout, Path())
    marks = rules.apply(settings(description).get("rules", ()), layout, description.options.get("static", False))
    vendored.leave_out_unused(description)
    kernels.explain_device_links(description)
    normalise_modes(marks)
    marks.save()
    _check_prefix(description, layout)
    kernels.keep_launches_apart()
    _write_lines(DEVEL_REQUIRES, sorted({*devel_requires(description), *_inspect(description, staged_files())}))
    _write_lines(SONAMES, _present_sonames(description, layout))
    _strip(description)


def inspect_root(description: Description, root: Path) -> None:
    """Check what a packager's own spec has installed.

    Its files and Requires are the packager's, and are not changed.
    """
    _inspect(description, {path: root / path for path, directory in relative_entries(root) if not directory})


def _inspect(description: Description, files: Mapping[Path, Path]) -> list[str]:
    """Report what the audit cannot see, and return the packages that the headers need."""
    if _STARTED.exists():
        kernels.report_unpackaged(files.values(), _STARTED.stat().st_mtime_ns, settings(description).get("stem", ""))
    return headers.check(description, files)


def _check_prefix(description: Description, layout: Layout) -> None:
    """Warn of files outside the prefix, which would stop variants from being installed side by side."""
    if layout.prefix == Path("usr"):
        return
    own = (f"/{layout.prefix}/", f"/{description.name}/")
    if shared := [path for path in staged_files() if not any(part in f"/{path}" for part in own)]:
        text = f"{findings.first_of(shared)} is outside /{layout.prefix}, so it may conflict with another variant"
        hint = "move it under the prefix, or leave it out, with a rule under package.files"
        findings.report("outside-prefix", "warning", shared[0], text, hint, shared)


def _strip(description: Description) -> None:
    """Strip the binaries. With `debuginfo`, the debug information goes into a separate component."""
    objcopy = tool("OBJCOPY", "objcopy")
    for path, binary in staged_files().items():
        if not is_linked_elf(binary):
            continue
        link = []
        if description.options["debuginfo"]:
            debug = place("debuginfo", Path("usr/lib/debug", f"{path}.debug"))
            check([objcopy, "--only-keep-debug", binary, debug])
            debug.chmod(0o644)
            link = [f"--add-gnu-debuglink={debug}"]
        check([objcopy, "--strip-unneeded", *link, binary])


def own_names(files: Sequence[Path]) -> str:
    """A regular expression that matches the sonames which these files provide. A soname is always some file's name."""
    names = {file.name for file in files if re.search(r"\.so($|\.)", file.name) and file.suffix != ".debug"}
    names |= {f"pkgconfig({file.stem})" for file in files if file.suffix == ".pc"}
    # Brackets, because rpm eats backslashes.
    plain = (re.sub(r"[.+()$|]", r"[\g<0>]", name) for name in sorted(names))
    exact = (re.sub(r"(\[[.+()$|]\])|[^\w,=@~-]", lambda match: match[1] or ".", name) for name in plain)
    return "|".join([*exact, f"{DRIVER_LIBRARY}[.0-9]*"])


def devel_requires(description: Description) -> list[str]:
    """The packages that the staged CMake and pkg-config files need."""
    return needed_packages(entries(STAGE / "devel"), description.options["export_signs"])


def _listed(path: Path) -> str:
    """Escape a path for `%files`. rpm's releases escape differently, but `?` matches any character in all of them."""
    if re.search(r"[\x00-\x1f\x7f\udc80-\udcff]", str(path)):
        raise KitError(f"cannot package {str(path)!r}: rpm needs names in UTF-8, without control characters")
    if re.search(r'[%"\\*?\[\]{}]', str(path)):
        return re.sub(r"""[%"'\\*?\[\]{} ]""", "?", f"/{path}")
    return f'"/{path}"'


def install(root: Path, layout: Layout) -> None:
    """Merge the trees into `root`, and list each one's files."""
    system = _system_directories()
    for tree in sorted(STAGE.iterdir()):
        for path, directory in relative_entries(tree):
            if path.parent in system:  # else it was made just before
                (root / path.parent).mkdir(parents=True, exist_ok=True)
            if not directory:
                shutil.copy(tree / path, root / path, follow_symlinks=False)
            elif path not in system:
                (root / path).mkdir(exist_ok=True)
    write_lists(root, layout)
    OWN_NAMES.write_text(own_names(list(entries(STAGE))), encoding="utf-8")
    for component in ("devel", "static"):
        (WORK / f"{component}.regex").write_text(_trigger(component), encoding="utf-8")


def _trigger(component: str) -> str:
    """A pattern for one of a component's files, so that rpm runs the dependency generator for it."""

    def files(name: str) -> Iterator[Path]:
        return (path for path, directory in relative_entries(STAGE / name) if not directory)

    if not any(files("devel")) or not (own := list(files(component))):
        return "^$"
    chosen = min(own, key=lambda path: ("man" in path.parts, path.parts))  # the distro renames the manuals
    return "^/" + re.sub(r"[^\w/-]", lambda odd: "[.]" if odd[0] == "." else "[^/]+", str(chosen), flags=re.ASCII) + "$"


def _system_directories() -> set[Path]:
    """The directories that the distro owns. A package with its own prefix owns that prefix and everything in it."""
    shared = [*(Path("usr", name) for name in _SYSTEM_DIRECTORIES), *map(Path, _OUTSIDE_PREFIX)]
    return {directory for path in shared for directory in (path, *path.parents)}


def _as_installed(root: Path, path: Path) -> list[Path]:
    """A file's names after the distro's scripts, which compress manuals, compile Python and remove libtool's files."""
    found = [path]
    if not os.path.lexists(f"{root}/{path}"):
        plain = re.sub(r"\.(gz|bz2|xz|zst)$", "", path.name)
        forms = (path.with_name(plain + ending) for ending in (".gz", ".bz2", ".xz", ".zst", ""))
        found = [form for form in forms if os.path.lexists(root / form)]
    if path.suffix == ".py":
        cache = path.with_name("__pycache__")
        compiled = sorted((root / cache).glob(f"{glob.escape(path.stem)}.*.pyc"))
        found += [cache, *(cache / file.name for file in compiled)] if compiled else []
    return found


def write_lists(root: Path, layout: Layout) -> None:
    """Write each tree's `%files` list to .kit/<component>.files and, without the spec's sonames, to .others."""
    system, marks = _system_directories(), Marks.load()
    named = (
        {_listed(layout.libdir / soname) for soname in SONAMES.read_text(encoding="utf-8").split()}
        if SONAMES.exists()
        else ()
    )
    for tree in sorted(STAGE.iterdir()):
        lines = []
        for path in (path for staged, _ in relative_entries(tree) for path in _as_installed(root, staged)):
            kind = os.lstat(f"{root}/{path}").st_mode
            mode = None if stat.S_ISLNK(kind) else marks.modes.get(str(path))
            attributes = "" if mode is None else f"%attr({mode:04o},root,root) "
            if not stat.S_ISDIR(kind):
                mark = "%license " if str(path).startswith(f"{LICENCES}/") else _RPM_MARKS[marks.kind(path)]
                lines.append(attributes + mark + _listed(path))
            elif path not in system:
                lines.append(f"{attributes}%dir {_listed(path)}")
        _write_lines(WORK / f"{tree.name}.files", dict.fromkeys(lines))
        _write_lines(WORK / f"{tree.name}.others", (line for line in dict.fromkeys(lines) if line not in named))


if __name__ == "__main__":  # python -m kit.packaging.stage ROOT PREFIX LIBDIR
    write_lists(Path(sys.argv[1]), Layout(*(Path(name.lstrip("/")) for name in sys.argv[2:])))

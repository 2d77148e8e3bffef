"""Start from a packager's own spec."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from cukiln.backends.local.spec_query import ask_rpm
from cukiln.common.downloads import is_url, public_url, url_chunks
from cukiln.errors import CukilnError, InputError, MachineError
from cukiln.matrix.facts import find_toolkit
from cukiln.matrix.model import Matrix
from cukiln.render.kinds import Rpm
from cukiln.render.rpm_macros import distro_macros, with_dist_script
from cukiln.starter.draft import Draft, package_name
from cukiln.starter.project import read_text
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.spec_needs import spec_needs
from cukiln.toolchain.spec_text import main_tags, plain_requirements

_BUILD_FILES = ("CMakeLists.txt", "meson.build", "Makefile", "makefile", "GNUmakefile", "configure", "configure.ac")
# Where projects keep their specs, often with a Makefile that only runs rpmbuild.
_PACKAGING = re.compile(r"(?i)\.?(rpms?(build)?|specs?|pkgs?|packag\w+|dist\w*|copr|fedora|redhat|rhel|(open)?suse)")
_LEFT_TO_THE_CALLER = re.compile(r"%\{?(\w{3,})\}?(%\{\?dist\})?")  # as in `Version: %{VERSION}`
_CUDA_SWITCH = re.compile(r"(?im)^\s*%bcond(?:_with\s+(cuda|nvidia|gpu)|\s+(cuda|nvidia|gpu)\s+0)\s*$")


def specs_in(directory: Path) -> list[Path]:
    """Return the RPM specs in a directory. PyInstaller's files also end in .spec, but have no Name tag."""
    return [path for path in sorted(directory.glob("*.spec")) if "name" in main_tags(read_text(path))]


def spec_draft(spec: Path, home: Path, run: bool = True) -> Draft:
    """Return a draft for a matrix in `home`. With `run`, rpm expands the spec in the sandbox first."""
    text = read_text(spec)
    if "name" not in (tags := main_tags(text)):
        raise InputError(
            f"{spec} is not an RPM spec: {'it has no Name' if spec.is_file() else 'there is no such file'}"
        )
    build = re.sub(r"(?m)^\s*#.*", "", text.partition("%changelog")[0])
    recipe = "cmake" if re.search(r"%\{?cmake", build) else "meson" if re.search(r"%\{?meson", build) else "make"
    draft = Draft({"name": package_name(spec.stem), "version": None, "source": {"path": "."}, "recipe": recipe})
    draft.package["spec"] = _from(home, spec)
    _set_switches(draft, tags, build)
    matrix = draft.matrix(home / "matrix.yaml")
    expanded = (_expanded(text, matrix) if run else None) or text
    tags, requirements = main_tags(expanded), plain_requirements(expanded)
    if "%" not in tags.get("name", "%"):
        draft.package["name"] = package_name(tags["name"])
    draft.set_version(re.sub(r".*%.*", "", tags.get("version", "")))
    draft.package["source"] = _source(spec, home, tags, draft)
    _set_cuda(draft, expanded)
    if unknown := spec_needs(requirements, matrix.package, matrix.cells[0]).unknown:
        draft.notes.append(
            f"cukiln knows no conda-forge package for these BuildRequires: {', '.join(unknown)}; "
            "if the build needs one, name its package under package.extra_dependencies"
        )
    if recipe != "cmake" and "cuda_archs" not in build and re.search(r"(?i)cuda|nvcc", build):
        draft.options["replace_archs"] = "true"
    return draft


def _set_switches(draft: Draft, tags: dict[str, str], build: str) -> None:
    """Turn on the spec's %bcond for CUDA, and define the macros that it takes its version and release from."""
    if switch := _CUDA_SWITCH.search(build):
        draft.options["rpm_with"] = [switch[1] or switch[2]]
    defines = {}
    for tag, value in (("version", "0.1.0"), ("release", "1")):
        if (macro := _LEFT_TO_THE_CALLER.fullmatch(tags.get(tag, ""))) and macro[1] != "autorelease":
            defines[macro[1]] = value
            draft.notes.append(f"the spec takes its {tag} from %{macro[1]}; set it under options.rpm_define")
    draft.options["rpm_define"] = defines


def _expanded(text: str, matrix: Matrix) -> str | None:
    """Return the spec as rpm reads it for the first cell, or None if rpm cannot read it or cannot be had."""
    cell = matrix.cells[0]
    macros = distro_macros(cell.target) | {"autorelease(e:s:pb:n)": "1", "autochangelog": "%{nil}"}
    macros |= {f"_with_{name}": f"--with-{name}" for name in cell.options.rpm_with or ()}
    macros |= cell.options.rpm_define or {}
    files: dict[str, bytes | Path] = {f"{matrix.package.name}.spec": with_dist_script(text).encode()}
    with suppress(MachineError):
        return ask_rpm(Lock(matrix, update=True), cell, files, Rpm().parse_command(matrix.package, cell, macros))
    return None


def _set_cuda(draft: Draft, text: str) -> None:
    """Use the CUDA release that the spec's BuildRequires name, if the local back end has it."""
    named = "\n".join(plain_requirements(text))
    for major, minor in re.findall(r"\b(?:cuda|lib(?:cu|n))[a-z-]+-(1\d)-(\d)\b", named)[:1]:
        with suppress(ValueError):
            if (toolkit := find_toolkit(f"{major}.{minor}")).conda:
                draft.cuda = [toolkit.version]


def _from(home: Path, path: Path) -> str:
    return os.path.relpath(path.resolve(), home.resolve())


def _project_of(spec: Path, home: Path) -> Path | None:
    """Return the spec's project: the nearest directory with a build file, or else the top of its checkout."""
    start, stop = spec.resolve().parent, home.resolve()
    for directory in (start, *start.parents):
        is_top = (directory / ".git").exists()
        is_packaging = _PACKAGING.fullmatch(directory.name) and not is_top and directory != stop
        if not is_packaging and any((directory / name).is_file() for name in _BUILD_FILES):
            return directory
        if is_top or directory == stop:
            below = (file for name in _BUILD_FILES for file in directory.glob(f"[!.]*/{name}"))
            return directory if any(not _PACKAGING.fullmatch(file.parent.name) for file in below) else None
        if not is_packaging and not start.is_relative_to(stop) and directory != start:
            break
    return None


def _source(spec: Path, home: Path, tags: dict[str, str], draft: Draft) -> dict[str, str]:
    """Find Source0: a file beside the spec, a download, or the project that holds the spec."""
    address = tags.get("source0") or tags.get("source") or ""
    archive = spec.parent / (address.rpartition("/")[2].strip(".") or "source.tar.gz")
    for place in (archive, spec.resolve().parent.parent / "SOURCES" / archive.name):
        if place.is_file():
            return {"path": _from(home, place)}
    reason = "it is not there"
    if is_url(address) and "%{" not in address:
        url, sha256 = public_url(address).partition("#")[0], hashlib.sha256()
        try:
            for chunk in url_chunks(url):
                sha256.update(chunk)
            return {"url": url, "sha256": sha256.hexdigest()}
        except CukilnError as error:
            reason = error.message.partition(": ")[0]
    if project := _project_of(spec, home):
        if is_url(address):
            draft.notes.append(
                f"the source is the project that the spec lies in, in place of {archive.name} ({reason})"
            )
        return {"path": _from(home, project)}
    draft.notes.append(
        f"the source is missing ({reason}); put {archive.name} beside the spec, or give a url and sha256"
    )
    return {"path": _from(home, archive)}

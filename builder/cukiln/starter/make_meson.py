"""Read a Meson, autotools or Make project's files for its name, version and needs. None of it is run."""

import re
from itertools import islice
from pathlib import Path

from cukiln.starter.draft import Draft, package_name
from cukiln.starter.names import known_names
from cukiln.starter.project import MAX_FILES, find_licence, read_text, stated_version

_MAKE_FILES = ("*[Mm]akefile*", "*.mk", "configure.ac")
_PROJECT = re.compile(r"(?m)^project\s*\(\s*'([^']*)'(?:[^()]*?(?<!\w)version\s*:\s*'([^']*)')?")
_AC_INIT = re.compile(r"(?m)^AC_INIT\(\s*\[?([^\],)]*)\]?\s*(?:,\s*\[?v?(\d[\d.]*))?")
_CUDA_OPTION = re.compile(r"option\(\s*'((?:(?:enable|use|with)[_-])?cuda)'[^()]*?type\s*:\s*'(boolean|feature)'")


def other_draft(directory: Path, top: Path, source: dict[str, str]) -> Draft:
    """Return a draft for the project in `directory`. `source` is its `package.source`."""
    is_meson = top.name == "meson.build"
    found = (path for name in (("meson.build",) if is_meson else _MAKE_FILES) for path in top.parent.rglob(name))
    text = re.sub(r"(?m)^\s*#.*", "", "\n".join(map(read_text, sorted(islice(found, MAX_FILES)))))
    heading = (_PROJECT if is_meson else _AC_INIT).search(read_text(top))
    title, stated = heading.groups("") if heading else ("", "")
    name = package_name(title or directory.resolve().name)
    needs = known_names(_meson_needs(text) if is_meson else _linked(text), name)
    if top.name == "configure.ac" and not (top.parent / "configure").exists():
        needs += ["autoconf", "automake", "gnu-libtool"]
    draft = Draft(
        {
            "name": name,
            "version": None,
            "source": source,
            "recipe": "meson" if is_meson else "make",
            "subdirectory": str(top.parent.relative_to(directory)) if top.parent != directory else None,
            "license": find_licence(directory),
        },
        settings=_cuda_switches(top.parent) if is_meson else {},
        dependencies=set(needs),
    )
    draft.set_version(stated, stated_version(directory))
    installs = is_meson or top.name.startswith("configure") or re.search(r"(?m)^(install|%) *:", text)
    doubts = {
        "the Makefile has no install target; list the files to package under package.install": not installs,
        "the build files do not mention CUDA": not re.search(r"(?i)cuda|nvcc", text),
    }
    draft.doubts += [note for note, holds in doubts.items() if holds]
    return draft


def _linked(text: str) -> set[str]:
    """Return the libraries that a Makefile names with -l, or lists in a variable such as LIBS."""
    listed = " ".join(re.findall(r"(?m)^\w*LIB(?:RARIE)?S\s*[+:?]?=(.*)", text)).split()
    return {name.lower() for name in (*re.findall(r"(?<![\w-])-l([\w-]+)", text), *listed)}


def _meson_needs(text: str) -> set[str]:
    calls = re.findall(r"\b(?:dependency|find_library|find_program)\(([^()]*)", text)
    required = (call for call in calls if not re.search(r"required\s*:\s*false", call))
    return {name.lower() for call in required for name in re.findall(r"'([\w-]+)'", call)}


def _cuda_switches(directory: Path) -> dict[str, str]:
    text = read_text(directory / "meson.options") + read_text(directory / "meson_options.txt")
    return {name: "true" if kind == "boolean" else "enabled" for name, kind in _CUDA_OPTION.findall(text)}

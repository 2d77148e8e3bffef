"""Check that each include of a public header resolves: add its package to -devel's requirements, or report it."""

from __future__ import annotations

import os
import posixpath
import re
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from ..description import WORK, Description
from . import findings
from .includes import Headers
from .providers import Providers
from .tree import HEADER_SUFFIXES, STAGE, settings

_MERGED = WORK / "headers"  # the staged files of all packages in one tree, as links
_MAX_TRACED = 16  # headers that are preprocessed one by one, to find which of them is at fault


def check(description: Description, files: Mapping[Path, Path]) -> list[str]:
    """Report the includes that cannot resolve, and return the packages that the others need.

    `files` has each installed file by its path on the target.
    """
    staged = {path: file for path, file in files.items() if "include" in path.parts[:-1] and file.is_file()}
    if not staged:
        return []
    providers = Providers(description)
    headers = Headers(_one_tree(staged), staged, providers.find)
    public = [
        header for header in headers.public() if header.endswith((*HEADER_SUFFIXES[:-1], ".h++")) or _is_bare(header)
    ]
    outside = {name: providers.find(name) for name in headers.unsatisfied(public)}
    own = _in_source([name for name, found in outside.items() if not found])
    outside = {name: found or providers.find_below(name) for name, found in outside.items() if name not in own}
    provided = providers.packages(filter(None, outside.values()))
    packages = {name: provided[found] for name, found in outside.items() if found}
    absent = {name for name, found in outside.items() if not found}
    unknown = {name for name, needed in packages.items() if needed is None}
    _report(description, headers, public, own, absent, unknown)
    shutil.rmtree(_MERGED, ignore_errors=True)
    return sorted({package for needed in packages.values() for package in needed or ()})


def _one_tree(staged: Mapping[Path, Path]) -> Path:
    """A directory that has all the headers at their paths. Mostly they are in one package, whose tree serves."""
    trees = {file.parts[: -len(path.parts)] for path, file in staged.items()}
    if len(trees) == 1:
        return Path(*trees.pop())
    shutil.rmtree(_MERGED, ignore_errors=True)
    for path, file in staged.items():
        (_MERGED / path).parent.mkdir(parents=True, exist_ok=True)
        (_MERGED / path).symlink_to(file.absolute())
    return _MERGED


def _is_bare(header: str) -> bool:
    """Whether a header's name has no suffix, like <Eigen/Core>."""
    return bool(re.fullmatch(r"[A-Z]?[a-z_]\w*", posixpath.basename(header)))


def _in_source(names: Collection[str]) -> dict[str, Path]:
    """The headers among these that the project has or has generated, each with its path."""
    wanted: dict[str, list[str]] = {}
    for name in names:
        wanted.setdefault(posixpath.basename(name), []).append(name)
    found: dict[str, Path] = {}
    for directory, subdirectories, files in os.walk(".") if wanted else ():
        subdirectories[:] = sorted(one for one in subdirectories if Path(directory, one) not in (STAGE, _MERGED))
        for name in (name for file in files for name in wanted.get(file, ())):
            path = Path(directory, posixpath.basename(name))
            if f"/{path}".endswith("/" + re.sub(r"^(\.\./)+", "", posixpath.normpath(name))):
                found.setdefault(name, path)
    return found


def _report(
    description: Description,
    headers: Headers,
    public: list[str],
    own: dict[str, Path],
    absent: set[str],
    unknown: set[str],
) -> None:
    """Report unresolved includes.

    A header that needs something which the build root lacks was not used in this build, so it is optional or for
    another platform. A header that includes an uninstalled one of the project's is an error if it is the main header,
    or if most headers do. Otherwise it may be an internal one that was installed by accident, and gets a warning.
    """
    stem = re.sub(r"^lib|[\W_]", "", settings(description).get("stem", "").lower())

    def is_main(header: str) -> bool:
        return len(public) == 1 or re.sub(r"^lib|[\W_]", "", Path(header).stem.lower()) == stem

    if settings(description).get("names_requires"):
        unknown, unprovided = set(), set()
    else:
        unprovided = unknown | absent
    faults = {*own, *unknown}
    direct = {header for header, names in headers.names.items() if not faults.isdisjoint(names)}
    suspects = [one for one in public if (absent and is_main(one)) or (direct and direct & {*headers.reach([one])})]
    needs: dict[str, list[str]] = {}
    for header in sorted(suspects, key=is_main, reverse=True)[:_MAX_TRACED]:
        names = headers.unsatisfied([header])
        if is_main(header) or absent.isdisjoint(names):
            needs[header] = names
    # If there are too many to check one by one, assume that the rest are like those that were checked.
    share = sum(not own.keys().isdisjoint(names) for names in needs.values()) / max(1, min(len(suspects), _MAX_TRACED))
    is_mostly_broken = 2 * share * len(suspects) > len(public)
    told: set[str] = set()
    for header, names in needs.items():
        if lacking := [name for name in names if name in own and name not in told]:
            severity = "error" if is_main(header) or is_mostly_broken else "warning"
            problem, hint = "which the project has but does not install", _install_hint(header, lacking[0], own)
        elif lacking := [name for name in names if name in unprovided and name not in told]:
            severity, problem = "warning", "which is in neither the packages nor their dependencies"
            hint = "name its package under `dependencies`, `extra_dependencies` or `devel_requires`"
        else:
            continue
        told.update(lacking)
        text = f"{header} includes {findings.first_of(lacking)}, {problem}"
        findings.report("missing-header", severity, header, text, hint, lacking)


def _install_hint(header: str, name: str, own: dict[str, Path]) -> str:
    """A hint that installs a header.

    It uses an absolute path, because the key `include` turns off the project's install.
    """
    top, include, _ = header.rpartition("include/")
    directory = posixpath.dirname(header) if "/" not in name or name.startswith(".") else f"{top}{include}"
    place = posixpath.normpath(f"/{directory}/{posixpath.dirname(name)}")
    source = re.sub(rf"^{re.escape(str(WORK))}/build/", "", str(own[name]))
    return f"add `install: {{{place}: {source}}}` to `package`, or leave the header out under package.files"

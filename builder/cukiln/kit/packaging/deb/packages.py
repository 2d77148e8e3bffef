"""One package per staged tree, as the control file describes it."""

from __future__ import annotations

import hashlib
import os
import re
import sys
import tempfile
from pathlib import Path

from ... import KitError
from ...cpu import MULTIARCH
from ...description import WORK, Description
from ..marks import Marks
from ..tree import DEVEL_REQUIRES, STAGE, entries, is_directory, is_linked_elf, settings
from . import documents
from .archive import write_deb
from .depends import Linkage, depends, guessed, linkage

Stanza = dict[str, str]
_FOUND = "${shlibs:Depends}"
_SEARCHED = re.compile(rf"(usr/(local/)?)?lib(64|/(?:{MULTIARCH}))?")  # by the loader


def read_control(path: Path) -> list[Stanza]:
    """Parse a control file into stanzas. Continuation lines are kept as they are written."""
    text = re.sub(r"(?m)^#.*\n", "", path.read_text(encoding="utf-8"))
    return [dict(re.findall(r"(?m)^([\w-]+): *(.*(?:\n[ \t].*)*)", part)) for part in re.split(r"\n\n+", text.strip())]


def _md5(path: Path) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def _control_files(stanza: Stanza, tree: Path, binaries: dict[Path, Linkage], marks: Marks) -> dict[str, str]:
    paths = list(entries(tree))
    if odd := [path for path in paths if re.search(r"[\x00-\x1f\udc80-\udcff]", path.name)]:
        raise KitError(f"cannot package {str(odd[0].relative_to(tree))!r}: dpkg cannot list its name")
    files = {path.relative_to(tree): path for path in paths if path.is_file() and not path.is_symlink()}
    size = sum(-(-path.stat().st_size // 1024) for path in files.values()) + len(paths) - len(files)
    fields = {**stanza, "Installed-Size": str(size)}
    fields["Description"] = fields.pop("Description")  # last, by custom
    sonames = [one.soname for path, one in binaries.items() if one.soname and _SEARCHED.fullmatch(str(path.parent))]
    forms = (re.fullmatch(r"(.+)\.so\.(.+)", name) or re.fullmatch(r"(.+)-(\d.*)\.so", name) for name in sonames)
    libraries = sorted({match.groups() for match in forms if match})
    floor = f"{stanza['Package']} (>= {stanza['Version'].rpartition('-')[0]})"
    return {
        "control": "".join(f"{key}: {value}\n" for key, value in fields.items() if value and key[:2] != "X-"),
        "md5sums": "".join(f"{_md5(path)}  {name}\n" for name, path in files.items()),
        "conffiles": "".join(f"/{name}\n" for name in files if marks.kind(name) == "config"),
        "shlibs": "".join(f"{stem} {version} {floor}\n" for stem, version in libraries),
        "triggers": "activate-noawait ldconfig\n"
        if sonames or Path("etc/ld.so.conf.d") in (name.parent for name in files)
        else "",
    }


def _stanzas(control: Path) -> tuple[Stanza, dict[str, Stanza]]:
    """The shared fields, and a stanza for each component that has files. The runtime package is always made."""
    common, *rest = read_control(control)
    stanzas = {stanza["X-Component"]: {"Package": stanza["Package"], **common, **stanza} for stanza in rest}
    filled = {tree.name for tree in STAGE.iterdir() if not all(map(is_directory, entries(tree)))}
    if stray := sorted(filled - set(stanzas)):
        raise KitError(f"the control file has no package for the files of {', '.join(stray)}")
    empty = {stanzas.pop(component)["Package"] for component in set(stanzas) - filled - {"runtime"}}
    for stanza in stanzas.values():
        for field in {"Depends", "Recommends"} & stanza.keys():
            stanza[field] = ", ".join(one for one in _split(stanza[field]) if one.split()[0] not in empty)
    return common, stanzas


def _split(relations: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, relations.split(",")))))


def _pairs(text: str) -> dict[str, str]:
    """Parse lines of a soname, or a glob, and its relation. If a name is repeated, the first line wins."""
    rows = (line.split(None, 1) for line in text.splitlines() if line.strip() and not line.startswith("#"))
    pairs: dict[str, str] = {}
    for name, *relation in rows:
        pairs.setdefault(name, "".join(relation))
    return pairs


def _beside(control: Path, name: str) -> str:
    file = control.with_name(name)
    return file.read_text(encoding="utf-8") if file.exists() else ""


def write_packages(description: Description, control: Path, out: Path) -> None:
    """Write the debs.

    The first stanza has the shared fields; each of the others names its staged tree in X-Component.
    """
    (common, stanzas), marks = _stanzas(control), Marks.load()
    if (devel := stanzas.get("devel")) and DEVEL_REQUIRES.exists():
        devel["Depends"] = ", ".join([devel.get("Depends", ""), *DEVEL_REQUIRES.read_text(encoding="utf-8").split()])
    binaries = {
        component: {path.relative_to(tree): linkage(path) for path in entries(tree) if is_linked_elf(path)}
        for component, tree in ((name, STAGE / name) for name in stanzas if name != "debuginfo")
    }
    # A library without a soname is needed by its file name.
    shipped = {path.name: component for component in binaries for path in entries(STAGE / component)}
    shipped |= {one.soname: name for name, found in binaries.items() for one in found.values() if one.soname}
    table, listed = _pairs(common.get("X-Libraries", "")), _pairs(_beside(control, "libraries"))
    needed = {name for found in binaries.values() for one in found.values() for name in one.needed}
    listed |= guessed(needed - listed.keys(), settings(description).get("header_packages", {})) if listed else {}
    out.mkdir(parents=True, exist_ok=True)
    for component, stanza in stanzas.items():
        tree, own = STAGE / component, binaries.get(component, {})
        known = {
            library: "" if holder == component else "{Package} (= {Version})".format_map(stanzas[holder])
            for library, holder in shipped.items()
            if ".so" in library
        }
        known |= {pattern: relation for pattern, relation in table.items() if pattern not in known}
        relations = stanza.get("Depends", "")
        if _FOUND in relations:
            relations = relations.replace(_FOUND, ", ".join(depends(own.values(), known, listed)))
        stanza["Depends"] = ", ".join(_split(relations))
        # Debian's policy keeps shared libraries from being executable.
        modes = {str(path): 0o644 for path, one in own.items() if not one.is_program and ".so" in path.name}
        documents.add(tree, stanza, description.name, _beside(control, "changelog"))
        path = out / f"{stanza['Package']}_{stanza['Version'].rpartition(':')[2]}_{stanza['Architecture']}.deb"
        with tempfile.TemporaryDirectory(dir=WORK) as directory:
            for file, text in _control_files(stanza, tree, own, marks).items():
                if text:
                    Path(directory, file).write_text(text, encoding="utf-8")
            write_deb(path, Path(directory), tree, int(os.environ.get("SOURCE_DATE_EPOCH") or 0), modes | marks.modes)
        print(f"Wrote: {path}", file=sys.stderr, flush=True)

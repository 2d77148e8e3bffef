"""One package per staged tree, as the control file describes it."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from ... import KitError
from ...description import WORK, Description
from ..stage import STAGE, devel_requires, entries, is_linked_elf
from .archive import write_deb
from .depends import Linkage, depends, linkage

Stanza = dict[str, str]
_FOUND = "${shlibs:Depends}"


def read_control(path: Path) -> list[Stanza]:
    """Continuation lines stay as they are written."""
    text = re.sub(r"(?m)^#.*\n", "", path.read_text(encoding="utf-8"))
    return [dict(re.findall(r"(?m)^([\w-]+): *(.*(?:\n[ \t].*)*)", part)) for part in re.split(r"\n\n+", text.strip())]


def _md5(path: Path) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def _write_copyright(tree: Path, name: str, notice: str) -> None:
    """Debian keeps a package's licences in one file."""
    licences = tree / "usr/share/licenses"
    texts = [notice.encode() + b"\n", *(file.read_bytes() for file in entries(licences) if file.is_file())]
    shutil.rmtree(licences, ignore_errors=True)
    target = tree / "usr/share/doc" / name / "copyright"
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(b"\n".join(texts))


def _control_files(stanza: Stanza, tree: Path, binaries: list[Linkage], known: dict[str, str]) -> dict[str, str]:
    paths = list(entries(tree))
    if odd := [path for path in paths if re.search(r"[\x00-\x1f\udc80-\udcff]", path.name)]:
        raise KitError(f"cannot package {str(odd[0].relative_to(tree))!r}: dpkg cannot list its name")
    files = {path.relative_to(tree): path for path in paths if path.is_file() and not path.is_symlink()}
    size = sum(-(-path.stat().st_size // 1024) for path in files.values()) + len(paths) - len(files)
    relations = stanza.get("Depends", "")
    if _FOUND in relations:
        relations = relations.replace(_FOUND, ", ".join(depends(binaries, known)))
    relations = ", ".join(dict.fromkeys(filter(None, map(str.strip, relations.split(",")))))
    fields = {**stanza, "Depends": relations, "Installed-Size": str(size)}
    fields["Description"] = fields.pop("Description")  # last, by custom
    libraries = sorted({m.groups() for b in binaries if (m := re.fullmatch(r"(.+)\.so\.(.+)", b.soname or ""))})
    floor = f"{stanza['Package']} (>= {stanza['Version'].rpartition('-')[0]})"
    return {
        "control": "".join(f"{key}: {value}\n" for key, value in fields.items() if value and key[:2] != "X-"),
        "md5sums": "".join(f"{_md5(path)}  {name}\n" for name, path in files.items()),
        "conffiles": "".join(f"/{name}\n" for name in files if name.parts[0] == "etc"),
        "shlibs": "".join(f"{stem} {version} {floor}\n" for stem, version in libraries),
        "triggers": "activate-noawait ldconfig\n" if any(binary.soname for binary in binaries) else "",
    }


def write_packages(description: Description, control: Path, out: Path) -> None:
    """The first stanza holds what all packages share; each of the others names its staged tree in X-Component."""
    common, *rest = read_control(control)
    stanzas = {stanza["X-Component"]: {"Package": stanza["Package"], **common, **stanza} for stanza in rest}
    if stray := sorted({tree.name for tree in STAGE.iterdir()} - set(stanzas)):
        raise KitError(f"the control file has no package for the files of {', '.join(stray)}")
    if devel := stanzas.get("devel"):
        devel["Depends"] = ", ".join([devel.get("Depends", ""), *devel_requires(description)])
    binaries = {
        component: [linkage(path) for path in entries(STAGE / component) if is_linked_elf(path)]
        for component in stanzas
        if component != "debuginfo"
    }
    # A library without a soname is needed by its file name.
    shipped = {path.name: component for component in binaries for path in entries(STAGE / component)}
    shipped.update({one.soname: component for component, found in binaries.items() for one in found if one.soname})
    table = [line.split(None, 1) for line in common.get("X-Libraries", "").splitlines() if line.strip()]
    out.mkdir(parents=True, exist_ok=True)
    for component, stanza in stanzas.items():
        name, tree = stanza["Package"], STAGE / component
        known = {
            library: "" if holder == component else "{Package} (= {Version})".format_map(stanzas[holder])
            for library, holder in shipped.items()
            if ".so" in library
        }
        for pattern, *relation in table:
            known.setdefault(pattern, "".join(relation))
        path = out / "{Package}_{Version}_{Architecture}.deb".format_map(stanza)
        _write_copyright(
            tree, name, f"{description.name} is under this licence: {stanza.get('X-License', 'see below')}"
        )
        with tempfile.TemporaryDirectory(dir=WORK) as directory:
            for file, text in _control_files(stanza, tree, binaries.get(component, []), known).items():
                if text:
                    Path(directory, file).write_text(text, encoding="utf-8")
            write_deb(path, Path(directory), tree, int(os.environ.get("SOURCE_DATE_EPOCH") or 0))
        print(f"Wrote: {path}", file=sys.stderr, flush=True)

"""The documents that Debian's policy asks of every package: the copyright file, the changelog, compressed manuals."""

from __future__ import annotations

import gzip
import hashlib
import io
import re
from collections.abc import Mapping
from pathlib import Path

from ..tree import DOCUMENTS, LICENCES, entries, is_file, remove

# The licences that every Debian system has in /usr/share/common-licenses, by the `_digest` of their terms.
_COMMON = {
    "f2169aeff3b3260f": "Apache-2.0",
    "a2634a0f95dd2342": "GPL-2",
    "ddce6685ad9dd405": "GPL-3",
    "7bc3ab388e5304c2": "LGPL-2",
    "e17652547f81db9f": "LGPL-2.1",
}
NO_TEXT = "The source has no licence file."
_TERMS = re.compile(rb"(?s)TERMS AND CONDITIONS.*?END OF TERMS AND CONDITIONS")


def _digest(terms: bytes) -> str:
    """A hash of a licence's terms that ignores spaces and punctuation, in which copies differ."""
    return hashlib.sha256(re.sub(rb"[^a-z0-9]", b"", terms.lower())).hexdigest()[:16]


def _abridged(text: bytes) -> bytes:
    """A licence file with a reference in place of the unchanged terms of a common licence. All else stays."""

    def reference(terms: re.Match[bytes]) -> bytes:
        name = _COMMON.get(_digest(terms[0]))
        return f"The terms are in /usr/share/common-licenses/{name}.".encode() if name else terms[0]

    return _TERMS.sub(reference, text)


def _compressed(data: bytes) -> bytes:
    packed = io.BytesIO()
    with gzip.GzipFile("", "wb", 9, packed, mtime=0) as file:
        file.write(data)
    return packed.getvalue()


def add(tree: Path, stanza: Mapping[str, str], runtime: str, changelog: str) -> None:
    """Add a package's documents. `runtime` is the name of the package that has the licence texts."""
    home = tree / DOCUMENTS / stanza["Package"]
    home.mkdir(parents=True, exist_ok=True)
    licence = stanza.get("X-License", "see below")
    texts = [f"{runtime} is under this licence: {licence}\n".encode()]
    named = [name for name in _COMMON.values() if re.search(rf"(?<![\w-]){re.escape(name)}(\.0)?(?![.\d])", licence)]
    texts[0] += "".join(f"Debian systems have it as /usr/share/common-licenses/{name}.\n" for name in named).encode()
    if stanza["Package"] != runtime:
        texts.append(f"The full text is in /{DOCUMENTS}/{runtime}/copyright.\n".encode())
    elif is_file(home / "copyright"):  # the project's own
        texts.append((home / "copyright").read_bytes())
    for file in [path for path in entries(tree / LICENCES) if path.is_symlink() or path.is_file()]:
        texts += [_abridged(file.read_bytes())] if file.is_file() else []
        remove(file, tree)
    if len(texts) == 1:
        texts.append(f"{NO_TEXT}\n".encode())
    (home / "copyright").unlink(missing_ok=True)
    (home / "copyright").write_bytes(b"\n".join(texts))
    if changelog:
        (home / "changelog.Debian.gz").unlink(missing_ok=True)
        (home / "changelog.Debian.gz").write_bytes(_compressed(changelog.encode()))
    _compress_manuals(tree)


def _compress_manuals(tree: Path) -> None:
    for page in list(entries(tree / "usr/share/man")):
        packed = page.with_name(f"{page.name}.gz")
        if page.suffix == ".gz" or page.is_dir() or packed.exists():
            continue
        if page.is_symlink():
            packed.symlink_to(str(page.readlink()).removesuffix(".gz") + ".gz")
        else:
            packed.write_bytes(_compressed(page.read_bytes()))
        page.unlink()

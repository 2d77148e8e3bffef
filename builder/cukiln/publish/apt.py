"""Repositories of debs, for apt.

A signed index contains its own signature, and refers to its package lists by hash. So a client that reads during a
publication still gets a consistent set of files.
"""

import gzip
import hashlib
import time
from collections.abc import Mapping
from email.utils import formatdate
from pathlib import Path

from cukiln.errors import InputError
from cukiln.formats.packages import open_package
from cukiln.kit.cpu import CPUS, X86_64, Cpu
from cukiln.publish.layout import Files, Identity, Metadata, Packages, Texts
from cukiln.publish.ledger import Ledger
from cukiln.publish.signing import Signer
from cukiln.render.templates import Templates
from cukiln.results.model import Result

SUITE, COMPONENT = "stable", "main"
PUBLIC_KEY = "key.asc"
_TOP = f"dists/{SUITE}"
# Fields that the repository sets, and that a package may not set for itself. cukiln's deb reader adds "name".
_NOT_THE_PACKAGES = ("name", "filename", "size", "md5sum", "sha1", "sha256", "sha512")


def _read(package: Path) -> tuple[dict[str, str], int]:
    """The control fields, and the time of the build, which every file of the package has."""
    with open_package(package) as contents:
        fields = {key: value.rstrip() for key, value in contents.headers.items() if key not in _NOT_THE_PACKAGES}
        built = next((member.mtime for member, _ in contents.members), 0)
    if missing := [key for key in ("package", "version", "architecture") if not fields.get(key)]:
        raise InputError(f"{package} is not a readable deb: it states no {missing[0]}")
    return fields, built


def _architectures(packages: Packages) -> list[str]:
    """Those that have a package. The place of each ends in its architecture."""
    found = [cpu.debian for cpu in CPUS.values() if any(place.endswith(f"_{cpu.debian}.deb") for place in packages)]
    return found or [X86_64.debian]


def _table(architecture: str) -> str:
    return f"{COMPONENT}/binary-{architecture}/Packages"


class Apt:
    index, tables, client_suffix = f"{_TOP}/Release", f"{_TOP}/", ".sources"

    def directory(self, result: Result) -> str:
        return result.cell.distro

    def identify(self, package: Path, cpu: Cpu) -> Identity:
        fields, _ = _read(package)
        whole = fields["version"].rpartition(":")[2]  # drop the epoch
        version, _, release = whole.rpartition("-") if "-" in whole else (whole, "", "")
        return Identity(f"pool/{fields['package']}_{whole}_{fields['architecture']}.deb", version, release)

    def sign(self, package: Path, signer: Signer, distro: str) -> None:
        """Do nothing: debs are not signed. apt trusts a package by its hash in the signed index."""

    def metadata(self, packages: Mapping[str, Path], ledger: Ledger, signer: Signer | None, scratch: Path) -> Metadata:
        stanzas: dict[str, list[str]] = {architecture: [] for architecture in _architectures(packages)}
        for place, path in packages.items():
            fields, built = _read(path)
            # apt ignores an index that is older than the one it has, and refuses one from the future.
            ledger.date = max(ledger.date, min(built, int(time.time())))
            lines = [f"{key.title()}: {value}" for key, value in fields.items()]
            lines += [f"Filename: {place}", f"Size: {path.stat().st_size}"]
            for architecture in stanzas.keys() & {fields["architecture"]} or stanzas:  # `all` is in every table
                stanzas[architecture].append("\n".join([*lines, f"SHA256: {ledger.packages[place].published}", ""]))
        named: dict[str, bytes] = {}
        for architecture, listed in stanzas.items():
            text = "\n".join(listed).encode()
            named |= {_table(architecture): text, f"{_table(architecture)}.gz": gzip.compress(text, mtime=0)}
        hashes = {name: hashlib.sha256(data).hexdigest() for name, data in named.items()}
        release = [
            f"Origin: {ledger.name}",
            f"Label: {ledger.name}",
            f"Suite: {SUITE}",
            f"Codename: {SUITE}",
            f"Date: {formatdate(ledger.date, usegmt=True)}",
            f"Architectures: {' '.join(stanzas)}",
            f"Components: {COMPONENT}",
            "Acquire-By-Hash: yes",
            "SHA256:",
            *(f" {hashes[name]} {len(data)} {name}" for name, data in named.items()),
        ]
        (index := scratch / "Release").write_text("\n".join(release) + "\n", encoding="utf-8")
        entry_points: Files = {f"{_TOP}/{name}": data for name, data in named.items()}
        if signer:
            entry_points[PUBLIC_KEY] = signer.public_key()
            entry_points[f"{_TOP}/InRelease"] = signer.signature(index, "--clearsign")
        tables: Files = {
            f"{_TOP}/{Path(name).parent}/by-hash/SHA256/{hashes[name]}": data for name, data in named.items()
        }
        return Metadata(tables, {**entry_points, self.index: index})

    def client_files(self, name: str, distro: str, url: str, signer: Signer | None, packages: Packages) -> Texts:
        key = signer and signer.public_key().decode()
        architectures = " ".join(_architectures(packages))
        context = {"url": url, "suite": SUITE, "component": COMPONENT, "arch": architectures, "key": key}
        return {name + self.client_suffix: Templates().render("apt.sources.j2", dict(context))}

    def entry_points(self) -> list[str]:
        tables = (f"{_TOP}/{_table(cpu.debian)}{ending}" for cpu in CPUS.values() for ending in ("", ".gz"))
        return [*tables, PUBLIC_KEY, f"{_TOP}/InRelease", self.index]

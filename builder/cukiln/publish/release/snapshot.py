"""cukiln-site-N.json: the site's indexes and ledgers, and the release that holds each of its packages.

A later job signs indexes of whatever it restores, and other people can write to a project's Releases. So a snapshot is
signed, and it gives the hash of every package.
"""

import logging
import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated

import msgspec

from cukiln.common.files import MAX_RESULT, Sha256, decode_versioned, file_sha256
from cukiln.common.outdir import LOCK
from cukiln.errors import BuildError, InputError
from cukiln.publish.ledger import LEDGER, read_ledger
from cukiln.publish.release.keyring import KEY
from cukiln.publish.release.services import Service
from cukiln.publish.signing import Signer

FORMAT = 1
_NAME = re.compile(r"cukiln-site-(\d{1,9})\.json", re.ASCII)
_SitePath = Annotated[str, msgspec.Meta(pattern=r"^(?!(.*/)?\.\.?(/|$))[\w.+~^!-]+(/[\w.+~^!-]+)*\Z")]


class Asset(msgspec.Struct, frozen=True):
    tag: str
    name: str
    size: int
    sha256: Sha256


class Snapshot(msgspec.Struct, frozen=True):
    format: int = FORMAT
    number: int = 0  # one more than that of the snapshot which it was made from
    packages: dict[_SitePath, Asset] = {}
    files: dict[_SitePath, bytes] = {}  # all the rest

    @property
    def name(self) -> str:
        return f"cukiln-site-{self.number}.json"


class _Envelope(msgspec.Struct):
    format: int
    signature: str | None
    snapshot: msgspec.Raw


def newest_snapshot(service: Service, signer: Signer | None, scratch: Path) -> Snapshot:
    """The newest snapshot, or an empty one before the first release."""
    found = [(int(match[1]), tag, name) for tag, name in service.assets() if (match := _NAME.fullmatch(name))]
    if not found:
        return Snapshot()
    number, tag, name = max(found)
    service.download(tag, name, file := scratch / name, MAX_RESULT)
    what, fix = f"{name} of the release {tag}", "if no release job of yours made it, delete it"
    envelope = decode_versioned(file.read_bytes(), what, _Envelope, FORMAT, fix)
    if envelope.signature and not signer:
        raise InputError(f"{what} is signed, and {KEY} is not set", "give the job the key of the earlier releases")
    if signer and not signer.has_signed(bytes(envelope.snapshot), envelope.signature or "", scratch):
        raise BuildError(f"{what} is not signed with {signer.fingerprint}", f"use the earlier releases' key; {fix}")
    snapshot = decode_versioned(bytes(envelope.snapshot), what, Snapshot, FORMAT, fix)
    if snapshot.number != number:
        raise BuildError(f"{what} is a copy of {snapshot.name}", fix)
    return snapshot


def restore(snapshot: Snapshot, service: Service, site: Path) -> dict[str, Asset]:
    """Write the site as it was, and return its packages. One that was deleted from its release is withdrawn."""
    assets = service.assets()
    kept = {path: asset for path, asset in snapshot.packages.items() if (asset.tag, asset.name) in assets}
    for path in sorted(snapshot.packages.keys() - kept):
        logging.getLogger(__name__).warning(
            "withdrawn, as the release %s lacks it: %s", snapshot.packages[path].tag, path
        )
    for path in (*snapshot.files, *kept):
        (site / path).parent.mkdir(parents=True, exist_ok=True)
    for path, data in snapshot.files.items():
        (site / path).write_bytes(data)
    for path, asset in kept.items():
        service.download(asset.tag, asset.name, site / path, asset.size)
        if file_sha256(site / path) != asset.sha256:
            raise BuildError(
                f"{asset.name} of the release {asset.tag} has changed since it was published",
                "put the published file back, or delete it from the release to withdraw it",
            )
    return kept


def take_snapshot(site: Path, number: int, kept: dict[str, Asset], tag: str) -> Snapshot:
    """Record the site. The packages that are not among `kept` become assets of the tag's release."""
    ledgers = {path.parent.name: read_ledger(path.parent) for path in sorted(site.glob(f"*/{LEDGER}"))}
    packages, new = dict(kept), {asset.sha256: asset for asset in kept.values() if asset.tag == tag}
    for path, entry in ((f"{d}/{place}", e) for d, ledger in ledgers.items() for place, e in ledger.packages.items()):
        if path not in kept and (site / path).exists():
            name = _asset_name(path, [asset.name for asset in new.values()])
            asset = Asset(tag, name, (site / path).stat().st_size, entry.published)
            packages[path] = new.setdefault(entry.published, asset)
    others = (str(path.relative_to(site)) for path in sorted(site.rglob("*")) if path.is_file() and path.name != LOCK)
    return Snapshot(FORMAT, number, packages, {p: (site / p).read_bytes() for p in others if p not in packages})


def _asset_name(path: str, taken: Collection[str]) -> str:
    """A file's name as a release asset.

    Assets have no directories, and GitHub would turn other characters into dots.
    """
    short, whole = (re.sub(r"[^\w.+-]+", ".", text, flags=re.ASCII) for text in (Path(path).name, path))
    return whole if short in taken else short


def seal(snapshot: Snapshot, signer: Signer | None, scratch: Path) -> Path:
    """Write the file to attach to the release."""
    (file := scratch / snapshot.name).write_bytes(data := msgspec.json.encode(snapshot))
    signature = signer.signature(file, "--detach-sign").decode() if signer else None
    file.write_bytes(msgspec.json.encode(_Envelope(FORMAT, signature, msgspec.Raw(data))))
    return file

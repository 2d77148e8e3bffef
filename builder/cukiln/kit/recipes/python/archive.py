"""Unpack a wheel into a directory and pack it again, with bytes that depend only on the files."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import os
import re
import shutil
import time
import zipfile
from pathlib import Path

from ... import KitError
from ...packaging.stage import entries


class Unpacked:
    def __init__(self, wheel: Path, root: Path) -> None:
        shutil.rmtree(root, ignore_errors=True)
        with zipfile.ZipFile(wheel) as archive:
            for member in archive.infolist():
                if member.external_attr >> 16 & 0o100 and not member.is_dir():
                    Path(archive.extract(member, root)).chmod(0o755)
                else:
                    archive.extract(member, root)
        found = list(root.glob("*.dist-info"))
        if len(found) != 1:
            raise KitError(f"{wheel.name} has {len(found)} .dist-info directories, not one")
        self.root, self.info = root, found[0]

    def values(self, file: str, header: str) -> list[str]:
        """The values of a header in METADATA or WHEEL."""
        return re.findall(rf"(?im)^{header}: *(.*?) *$", self._parts(file)[0])

    def replace(self, file: str, header: str, values: list[str]) -> None:
        """Give a header these values, where it first stood or else after the others."""
        head, body = self._parts(file)
        pattern = re.compile(rf"(?im)^{header}:.*\n")
        at = found.start() if (found := pattern.search(head)) else len(head)
        lines = "".join(f"{header}: {value}\n" for value in values)
        (self.info / file).write_text(f"{head[:at]}{lines}{pattern.sub('', head[at:])}\n{body}", encoding="utf-8")

    def _parts(self, file: str) -> tuple[str, str]:
        head, _, body = (self.info / file).read_text(encoding="utf-8").partition("\n\n")
        return head.rstrip("\n") + "\n", body

    @property
    def version(self) -> str:
        """The version, as file names spell it."""
        return self.info.stem.rpartition("-")[2]

    def installed(self, path: Path) -> Path:
        """Where a file will be, relative to the others: installers move `purelib` and `platlib` to the top."""
        parts = path.relative_to(self.root).parts
        is_moved = parts[0].endswith(".data") and parts[1] in ("purelib", "platlib")
        return self.root.joinpath(*parts[2:]) if is_moved else path

    def rename(self, name: str, version: str) -> None:
        """Rename the project. File names get the normalised name, which PyPI requires."""
        self.replace("METADATA", "Name", [name])
        self.replace("METADATA", "Version", [version])
        stem = f"{re.sub(r'[-_.]+', '_', name).lower()}-{version}"
        for data in list(self.root.glob("*-*.data")):
            data.rename(self.root / f"{stem}.data")
        self.info = self.info.rename(self.root / f"{stem}.dist-info")

    def pack(self, directory: Path, compression: int = zipfile.ZIP_DEFLATED) -> Path:
        """Write the wheel under the name that its metadata gives."""
        tags = zip(*(tag.split("-") for tag in self.values("WHEEL", "Tag")))
        name = [self.info.stem, *self.values("WHEEL", "Build"), *(".".join(sorted(set(part))) for part in tags)]
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        wheel, record = directory / f"{'-'.join(name)}.whl", self.info / "RECORD"
        files = [path for path in entries(self.root) if path.is_file() and path != record]
        rows = io.StringIO()
        with zipfile.ZipFile(wheel, "w") as archive:

            def add(path: Path, data: bytes, mode: int) -> None:
                when = time.gmtime(int(os.environ["SOURCE_DATE_EPOCH"]))[:6]
                member = zipfile.ZipInfo(str(path.relative_to(self.root)), when)
                member.external_attr, member.compress_type = (0o100000 | mode) << 16, compression
                archive.writestr(member, data)

            table = csv.writer(rows, lineterminator="\n")
            for path in sorted(files, key=lambda path: (self.info in path.parents, path)):  # the metadata goes last
                add(path, data := path.read_bytes(), 0o755 if path.stat().st_mode & 0o100 else 0o644)
                digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
                table.writerow([path.relative_to(self.root), f"sha256={digest}", len(data)])
            table.writerow([record.relative_to(self.root), "", ""])
            add(record, rows.getvalue().encode(), 0o644)
        return wheel

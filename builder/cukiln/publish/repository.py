"""One distro's repository: what it holds, what a publication would add, and the order in which that is written."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from cukiln.common.downloads import public_url
from cukiln.common.files import file_sha256, write_json
from cukiln.common.outdir import OutDir
from cukiln.errors import BuildError, InputError
from cukiln.kit.cpu import Cpu
from cukiln.publish.layout import Files, Identity, Layout
from cukiln.publish.ledger import LEDGER, RESTORE, Entry, Ledger, read_ledger
from cukiln.publish.signing import Signer

KEPT_GENERATIONS = 10  # a client fetches some of the metadata long after it read the index


class Repository:
    """A repository being updated. `offer` and `prepare` change nothing on disk; `commit` does."""

    def __init__(self, path: Path, name: str, layout: Layout, signer: Signer | None, scratch: Path) -> None:
        self.out, self.layout, self.signer, self.scratch = OutDir(path), layout, signer, scratch
        self.name = name  # of the project that is being published
        key = signer.fingerprint if signer else None
        self.ledger = self._stored_ledger() or Ledger(name, key=key)
        if self.ledger.key != key:
            state, fix = ("unsigned", "leave --key out")
            if self.ledger.key:
                state, fix = f"signed with {self.ledger.key}", "pass that as --key"
            raise InputError(
                f"{path} is {state}, and a repository's key cannot change", f"{fix}, or choose another --out"
            )
        self.clashes: list[Identity] = []
        self.new: dict[str, Path] = {}
        self._files: Files = {}
        self._entry_points: Files = {}
        scratch.mkdir(parents=True)

    def _stored_ledger(self) -> Ledger | None:
        out, index = self.out, self.layout.index
        if not (out.path / LEDGER).exists():
            if index in out.owned and (out.path / index).exists():
                raise InputError(f"{out.path / LEDGER} is missing", RESTORE)
            return None
        if LEDGER in out.owned:
            return read_ledger(out.path)
        # A copy of the repository may have lost the hidden manifest. The ledger names the same files.
        with suppress(InputError):
            ledger = read_ledger(out.path)
            tables = (name for files in ledger.metadata for name in files)
            client_file = ledger.name + self.layout.client_suffix
            out.recognise([LEDGER, client_file, *self.layout.entry_points(), *ledger.packages, *tables])
            return ledger
        return None

    def offer(self, path: Path, sha256: str, cpu: Cpu) -> None:
        """Stage a built package, unless it is published already.

        One that differs from the published one goes into `clashes`.
        """
        place, version, release = identity = self.layout.identify(path, cpu)
        if not re.fullmatch(r"\w+/\w[\w.+~^-]*", place, re.ASCII):
            raise InputError(f"cannot publish a package as {place!r}")
        known = self.ledger.packages.get(place)
        if known and known.built != sha256:
            self.clashes.append(identity)
        elif not (known and self._is_here(place) and file_sha256(self.out.path / place) == known.published):
            self.ledger.packages[place] = Entry(release, version, sha256, sha256)
            self.new[place] = self.scratch / "new" / place
            self.new[place].parent.mkdir(parents=True, exist_ok=True)
            if file_sha256(shutil.copyfile(path, self.new[place])) != sha256:
                raise BuildError(f"{path} changed while it was being published", "let its build end first")

    def _is_here(self, place: str) -> bool:
        return place in self.out.owned and (self.out.path / place).exists()

    def prepare(self, url: str | None) -> None:
        """Sign, make the metadata, and check that no file of the user's is in the way."""
        ledger, layout = self.ledger, self.layout
        # A package in the ledger that is neither new nor on disk was withdrawn by its owner.
        places = [place for place in sorted(ledger.packages) if place in self.new or self._is_here(place)]
        packages = {place: self._final_file(place) for place in places}
        ledger.url = public_url(url or ledger.url or "") or None
        tables, self._entry_points = layout.metadata(packages, ledger, self.signer, self.scratch)
        for_clients = layout.client_files(ledger.name, self.out.path.name, self.url, self.signer, packages)
        generation = sorted({*tables, *for_clients} - {ledger.name + layout.client_suffix})
        ledger.metadata = [*(files for files in ledger.metadata if files != generation), generation]
        ledger.metadata = ledger.metadata[-KEPT_GENERATIONS:]
        self._files = {**self.new, **tables}
        self._entry_points |= {name: text.encode() for name, text in for_clients.items()}
        self.out.check([*self._files, LEDGER, *self._entry_points])

    def _final_file(self, place: str) -> Path:
        entry = self.ledger.packages[place]
        if place not in self.new:
            if file_sha256(path := self.out.path / place) != entry.published:
                raise BuildError(f"{path} has changed since it was published", "publish its cell again, or delete it")
            return path
        if self.signer:
            self.layout.sign(self.new[place], self.signer, self.out.path.name)
            self.ledger.packages[place] = msgspec.structs.replace(entry, published=file_sha256(self.new[place]))
        return self.new[place]

    def commit(self) -> None:
        """Write each file atomically, and the index only after all the files that it refers to."""
        self.out.claim([*self._files, LEDGER, *self._entry_points])
        self.out.write(self._files)
        write_json(self.out.path / LEDGER, self.ledger)
        self.out.write(self._entry_points)
        kept = {*self._entry_points, *(name for files in self.ledger.metadata for name in files)}
        self.out.remove({name for name in self.out.owned if name.startswith(self.layout.tables)} - kept)

    @property
    def url(self) -> str:
        path = self.out.path
        return f"{self.ledger.url.rstrip('/')}/{path.name}" if self.ledger.url else path.resolve().as_uri()

    @property
    def client_file(self) -> Path:
        """The file that clients install: the project's own if it has one, and else the repository's."""
        own, shared = (name + self.layout.client_suffix for name in (self.name, self.ledger.name))
        return self.out.path / (own if own in self._entry_points else shared)

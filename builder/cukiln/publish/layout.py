"""What differs between dnf, apt and pip repositories. What they have in common is in `repository.py`."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from cukiln.kit.cpu import Cpu
from cukiln.publish.ledger import Ledger
from cukiln.publish.signing import Signer
from cukiln.results.model import Result

Files = dict[str, bytes | Path]  # by place in the repository
Texts = dict[str, str]  # likewise
Packages = Mapping[str, Path]  # likewise


class Identity(NamedTuple):
    """A package's identity, from its header. Clients go by that, and not by the file name."""

    place: str
    version: str
    release: str


class Metadata(NamedTuple):
    tables: Files  # named by their hashes, so that writing them does not disturb a client
    entry_points: Files  # in the order of writing


class Layout(Protocol):
    index: str  # the file that a client reads first
    tables: str  # the directory of the files that the index names
    client_suffix: str  # of the file that tells a client about the repository

    def directory(self, result: Result) -> str:
        """The name of the repository that a cell belongs in."""

    def identify(self, package: Path, cpu: Cpu) -> Identity:
        """`cpu` is that of the package's cell."""

    def sign(self, package: Path, signer: Signer, distro: str) -> None:
        """Sign in place, if this kind of package holds a signature."""

    def metadata(self, packages: Mapping[str, Path], ledger: Ledger, signer: Signer | None, scratch: Path) -> Metadata:
        """Make the index and its tables. `packages` are keyed by their path in the repository, and match the ledger."""

    def client_files(self, name: str, distro: str, url: str, signer: Signer | None, packages: Packages) -> Texts:
        """The files that tell a client about the repository. `name` is that of the first project published in it."""

    def entry_points(self) -> list[str]:
        """Every file name that `metadata` may return as an entry point."""

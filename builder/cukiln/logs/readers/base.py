"""Define what a reader of one document format provides."""

import re
from collections.abc import Iterable
from typing import ClassVar, Protocol

from cukiln.common.findings import Finding
from cukiln.logs.blocks import Block
from cukiln.logs.model import Document

MAX_RECORDS = 20_000  # that one reader keeps; later ones are left out


class Reader(Protocol):
    """Reads one document format. It works on tokens, so a document that lost its newlines reads the same."""

    SIGNS: ClassVar[tuple[bytes, ...]]  # words that show the format
    TOKEN: ClassVar[re.Pattern[bytes]]

    def add(self, token: re.Match[bytes], block: Block) -> None: ...

    def finish(self) -> tuple[Document, Iterable[Finding]] | None:
        """Return the document and its findings, or None if the text was not of this format after all."""

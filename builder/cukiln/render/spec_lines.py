"""Translate the line numbers in rpm's messages from the rendered spec to the one that the packager wrote."""

import re
from difflib import SequenceMatcher
from pathlib import Path

from cukiln.common.files import replacing
from cukiln.matrix.model import Matrix
from cukiln.toolchain.spec_text import read_spec

_HEADINGS = (b"RPM build errors", b"RPM build warnings")  # under these, rpmbuild repeats its messages, indented
_PLACE = re.compile(
    rb"(?P<start>(?:error|warning): |(?P<repeated> {4}))"
    rb"(?P<lead>Macro expanded in comment on |extra tokens at the end of %\w+ directive in )?"
    rb"(?:(?:\S+\.spec: )?line |\S+\.spec:)(?P<number>\d{1,7}):"
)


def written_lines(written: str, rendered: str) -> dict[int, int]:
    """The line of the written spec that each rendered line came from. cukiln's own lines, at the top, have none."""
    # Match from the end, where the two agree, so that no line of cukiln's preamble is mistaken for one of the spec.
    old, new = (text.rstrip("\n").split("\n")[::-1] for text in (written, rendered))
    lines = {}
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        for step in range(min(end - start, new_end - new_start)):
            lines[len(new) - new_start - step] = len(old) - start - step
    return lines


def renumber_log(matrix: Matrix, inputs: Path, log: Path) -> None:
    """Rewrite rpm's messages in a log, as in `error: x.spec: line 8: Unknown tag`. `inputs` has the rendered spec."""
    rendered = inputs / f"{matrix.package.name}.spec"
    if not matrix.package.spec or not rendered.is_file():
        return
    lines = written_lines(read_spec(matrix), rendered.read_text(encoding="utf-8"))
    with log.open("rb") as old, replacing(log) as partial, partial.open("wb") as new:
        in_summary = False
        for line in old:
            in_summary = line.startswith(_HEADINGS) or (in_summary and line.startswith(b" "))
            place = _PLACE.match(line)
            if place and (in_summary or not place["repeated"]) and (number := lines.get(int(place["number"]))):
                where = f"{matrix.package.spec}: line {number}:".encode()
                new.write(place["start"] + (place["lead"] or b"") + where + line[place.end() :])
            else:
                new.write(line)

"""Find the advice that a tool prints under its own error."""

import re
from itertools import takewhile

from cukiln.common.text import clip
from cukiln.logs.blocks import Block
from cukiln.logs.diagnostics import shown

ADVICE_WITHIN = 14  # lines after an error
MAX_ADVICE = 240

_ADVISING = (
    rb"(?i:did you (?:mean|forget)|perhaps you|you (?:may|might|can|should) (?:need|want|have|set|install|try|use)"
    rb"|consider \w+ing|re(?:compile|link) with|either use"
    rb"|(?:please|try(?: to)?) (?:install|set|use|run|add|specify|upgrade|updat|pass|make sure|ensure|re-?run|reinst))"
    rb"|(?:Install|Set|Use|Add|Specify|Upgrade|Pass|Make sure|Tell CMake) (?!the project|config)"
)
# Advice has a label, or is a sentence that starts in one of the ways above.
_ADVICE = re.compile(
    rb"(?:^(?:= )?(?i:hint|help|suggestion|tip): (?=\S)|(?:^|[.;:!,] +|\()(?=" + _ADVISING + rb"))(.+)"
)
_EMPTY_ADVICE = re.compile(
    rb"(?i)see above|usually indicates|--verbose|-v to see|bug report|--stacktrace|own risk"
    rb"|--explain|--help|full log|--debug|-X switch|--trace|upgrade pip|valid Python names|installation prefix of"
    rb"|other types implement"
)
_LABEL = re.compile(rb"(?i)(?:hint|help|suggestion|tip|please)\b")
_FLAG_OR_PROJECT = re.compile(rb" \[[^][]*\]$")
_NEXT_MESSAGE = re.compile(rb"(?i)\b(?:error|warning)\b.{0,12}:|\*\*\*|^(?:\[ *\d|\+ |-- |FAILED|CMake (?:Err|Warn))")


def quoted_advice(block: Block, offset: int) -> str | None:
    """Quote the first advice under the line at the offset. What that line itself advises needs no repeating."""
    starts = block.around(offset, 0, 0 if block.is_restored(offset) else ADVICE_WITHIN)[1:]
    own = (start for start in starts if block.job(start) == block.job(offset))
    starts = list(takewhile(lambda start: not _NEXT_MESSAGE.search(block.body(start)), own))
    for index, start in enumerate(starts):
        # Further down, only what is indented under the error, or labelled as advice, is still about it.
        is_about_it = (
            index < 2 or block.indent(start) >= max(1, block.indent(offset)) or _LABEL.match(block.body(start))
        )
        if is_about_it and (advice := _ADVICE.search(block.body(start))) and not _EMPTY_ADVICE.search(advice[1]):
            return f'The log says: "{clip(shown(_sentence(advice[1], block, starts[index:])), MAX_ADVICE)}"'
    return None


def _sentence(opening: bytes, block: Block, starts: list[int]) -> bytes:
    """Complete a sentence from the lines of its indented paragraph, and drop what a compiler puts after it."""
    sentence, depth = opening.rstrip(), block.indent(starts[0])
    for start in starts[1:4]:
        in_paragraph = depth > 0 and block.indent(start) == depth and block.body(start)
        if sentence.endswith((b".", b"?", b"!", b")")) or not in_paragraph:
            break
        sentence += b" " + block.body(start).rstrip()
    if sentence.count(b")") > sentence.count(b"("):
        sentence = sentence.rpartition(b")")[0]
    return _FLAG_OR_PROJECT.sub(b"", sentence)

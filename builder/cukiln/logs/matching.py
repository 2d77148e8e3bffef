"""Apply the rules to a block."""

import re
from collections.abc import Iterator

from cukiln.logs.archs import listed_archs, ptxas_arch, stated_arch, tagged_arch
from cukiln.logs.blocks import Block
from cukiln.logs.diagnostics import shown
from cukiln.logs.rules import Candidates
from cukiln.logs.rules.schema import Rule

Hits = dict[int, re.Match[bytes]]  # by the offset at which the line starts, ascending

# Lines that only quote an error: source excerpts, traced commands, configure's probes, tests that passed.
_QUOTED = (
    rb"\d++ *+\| |\| [ |]|conftest\.|configure:\d++: (?!error)|(?:PASS|XFAIL|SKIP|PASSED)\b|ok \d|raise "
    rb"|(?:warnings\.)?warn\(|For the audit: "
    rb"|checking (?!.*configure: error)"
    rb"|\[ +(?:RUN|OK) +\]|File \"|echo |test \S++ \.\.\. ok|\S++ (?:PASSED|SKIPPED|XFAIL)|[^ :]++:[\d:]++ note: "
)
_QUOTED_LINE = re.compile(rb"\++ |" + _QUOTED)
# Without newlines, a command and its output look like one line.
_QUOTED_FLAT = re.compile(rb"\++ echo |\d*+ *+\| ")
_PRECURSOR_WITHIN = 4  # lines
_WARNING_WITHIN = 1500  # bytes from the heading of a CMake warning to a line of its text


def is_quoted(block: Block, start: int, end: int) -> bool:
    pattern = _QUOTED_FLAT if block.is_restored(start) else _QUOTED_LINE
    return block.prefix.match_after(pattern, block.data, start, end) is not None or _is_in_warning(block, start)


def _is_in_warning(block: Block, start: int) -> bool:
    """Say whether the line is in the text of a CMake warning, such as a search that the project survives."""
    heading = block.data.rfind(b"CMake Warning", max(0, start - _WARNING_WITHIN), start)
    if heading < 0 or block.indent(start) <= block.indent(heading):
        return False
    text = block.around(heading, 0, block.data.count(b"\n", heading, start))[1:]
    return all(block.indent(at) > block.indent(heading) or not block.body(at) for at in text)


def _is_followed(block: Block, start: int, sequel: re.Pattern[bytes]) -> bool:
    return any(sequel.search(block.body(at)) for at in block.around(start, 0, 1)[1:])


def _repeats(rule: Rule, block: Block, start: int, precursor: re.Pattern[bytes]) -> bool:
    """Say whether the last line above that has one of the rule's words has already reported the same thing."""
    above = map(block.line, reversed(block.around(start, _PRECURSOR_WITHIN, 0)[:-1]))
    return bool(precursor.search(next((line for line in above if any(word in line for word in rule.words)), b"")))


def match_block(block: Block, candidates: Candidates) -> Iterator[tuple[Rule, Hits]]:
    claimed: set[int] = set()
    for rule, ends in candidates:
        if rule.role == "object":
            continue
        hits = _match_lines(rule, block, ends, claimed if rule.cause or rule.fallback else set())
        if rule.sequel:
            hits = {start: hit for start, hit in hits.items() if _is_followed(block, start, rule.sequel)}
        if rule.precursor:
            hits = {start: hit for start, hit in hits.items() if not _repeats(rule, block, start, rule.precursor)}
        if rule.cause:
            hits = {start: hit for start, hit in hits.items() if not is_quoted(block, start, hit.endpos)}
        if hits:
            if rule.role == "finding":
                claimed.update(hits)
            yield rule, hits


def _match_lines(rule: Rule, block: Block, ends: list[int], claimed: set[int]) -> Hits:
    """Match the lines that hold the rule's words. This is the reader's hot loop, in which 10 is the newline."""
    data, stop, limit = block.data, block.start, block.end
    find, rfind = data.find, data.rfind
    match = rule.matcher(block.prefix)
    hits = {}
    for end in ends:
        if stop < end < limit:
            start = rfind(10, 0, end) + 1
            stop = find(10, end)
            if start not in claimed and (hit := match(data, start, stop)):
                hits[start] = hit
    return hits


def match_line(rule: Rule, block: Block, offset: int) -> re.Match[bytes] | None:
    """Try one rule on the line that holds the offset."""
    start, line = block.line_start(offset), block.line(offset)
    return rule.matches(line, block.prefix) and rule.matcher(block.prefix)(block.data, start, start + len(line))


def message(rule: Rule, block: Block, offset: int) -> str:
    """Return the text to show for a matched line: the tool's own words, without the wrappers'."""
    hit = match_line(rule, block, offset) if rule.anchored else None
    skipped = hit.pos - block.line_start(offset) if hit else len(block.line(offset)) - len(block.body(offset))
    return shown(block.whole_line(offset)[skipped:], rule.words)


def hit_archs(rule: Rule, block: Block, hit: re.Match[bytes]) -> list[str | None]:
    """Return the architectures that a matched line is about, or [None] where the log does not say."""
    line = block.line(hit.pos)
    if arch := tagged_arch(block, hit.pos) or rule.arch:
        return [arch]
    if named := listed_archs(hit.groupdict().get("arch") or b""):
        return [*named]
    if rule.in_ptxas_run:
        return [stated_arch(line) or ptxas_arch(block, hit.pos)]
    if (arch := stated_arch(line)) or not rule.arch_within:
        return [arch]
    starts = block.around(hit.pos, *rule.arch_within)
    return [stated_arch(block.data[starts[0] : block.data.find(b"\n", starts[-1])])]

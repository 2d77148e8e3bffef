"""Learn the prefix that a log's wrappers put before each line, so that the rules see the tools' own output.

A prefix is a sequence of fields. Time stamps and cukiln's arch tags are fields in any log. Anything else is a field
only if it starts several lines of this log, and those lines continue differently.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

MAX_FIELDS = 12  # that one log can teach
MAX_ROW = 6  # fields before one line
VARIETY = 3  # different words that must follow a field
EVERY_LINE = 0.95  # the share of lines whose common head is a prefix, whatever it looks like
TRIALS = 8  # shapes that are tried on one sample

# Words with which common tools start a line. Whatever comes before them is a wrapper's prefix.
LINE_START = re.compile(
    rb"-- (?:The|Found|Check|Detect|Look|Perform|Install|Configur|Generat|Build|Could)|g?make(?:\[\d++\])?: "
    rb"|\[ *+\d++%\] |\[\d++/\d++\] |checking (?:for|whether|if) |CMake (?:Error|Warning)|running (?:build|egg|bdist)"
    rb"|Traceback \(most|Executing\(%|nvcc (?:fatal|warning|error)|ptxas (?:info|error)|ninja: |FAILED: "
    rb"|In file included|collect2: |compilation terminated|\d++ errors? (?:detected|generated)"
)

_CLOCK = rb"\d\d?:\d\d:\d\d"
_AFTER_CLOCK = rb"[\d.,:+Z-]*+(?: [AP]M| [A-Z]{3,4}(?= \d{4}|\]))?(?: [+-]?\d{4})?[\])]?(?: ?[-|:](?= ))?"
_CERTAIN = (
    rb"\[?(?:\d{4}-\d\d-\d\d[T ])?" + _CLOCK + _AFTER_CLOCK + rb"(?: \d\d[OE]\+?(?= ))?(?= |$)",
    rb"\[ *+\d++(?:\.\d++s?|s)\](?= |$)",
    rb"\[(?:sm_|gfx)\w++\](?= |$)",
    rb"##\[(?:error|warning)\]",
    rb'Step #\d++(?: - "[^"\n]{1,200}+")?:(?= |$)',  # Google Cloud Build
    rb">> ++\d++(?= )",  # a marked line of a numbered excerpt
    "│".encode(),
)
_NAME = rb"[\w.+@/-]"
_SHAPES = (
    rb"#\d++(?: \d++\.\d++)?(?= |$)",  # a step's number and its seconds
    rb"\d++\.\d{1,3}(?= )",
    rb"\d++(?::\d++)?>",
    rb"\w" + _NAME + rb"*+>(?= |$)",
    rb"[A-Za-z]" + _NAME + rb"*+ *+\|(?= |$)",
    rb">(?= |$)",
    rb"\[(?! |\d++ ?[%/]|[^\]\n]{0,40}(?i:err|fail|fatal|warn))[^\]\n]{1,80}+\]:?",  # neither progress nor a message
    rb"(?:DEBUG|INFO)(?::[\w.]++:| ++[\w.]++:\d++:|:| -(?= )|(?= ))",
)
# The fields that name one of several jobs. A stream name or a log level does not.
_JOB = re.compile(
    rb"(?:^|(?<=\s))(?:(#\d++)|(\w" + _NAME + rb"*+)(?::\d++)?>|([A-Za-z]" + _NAME + rb"*+) *+\|"
    rb"|\[(?!(?i:info|debug|std|sm_|gfx))([A-Za-z][\w./+ -]*+)\])"
)
_HEAD_TO_CLOCK = re.compile(rb"(.{0,150}?" + _CLOCK + rb")")
_SEPARATOR = re.compile(rb"(?:[:>|\])]| -)(?= |$)")
_TOOLS_OWN = re.compile(rb"(?i)error|warn|fail|fatal|note|info *:|\.\w+[:(]\d|^[/.]")
_TOKEN = re.compile(rb"(?P<cell>[^\t]*\t)|(?P<digits>\d+)|(?P<space> +)|(?P<letters>[A-Za-z\x80-\xff]+)|.")
_DIGITS = re.compile(rb"\d+")
_STAMP = re.compile(rb"(?:(\d{4}-\d\d-\d\d)[T ])?(\d\d:\d\d:\d\d(?:[.,]\d+)?)|^\[ *(\d{1,9}(?:\.\d+)?)s?\]")


class Prefix:
    """The fields that stand before the lines of one log."""

    def __init__(self, learnt: tuple[bytes, ...] = ()) -> None:
        self.learnt = learnt
        fields = b"|".join((*_CERTAIN, *learnt))
        self._pattern = re.compile(rb"(?:[ \t]*+(%s)){0,%d}([ \t]*+)" % (fields, MAX_ROW))

    def _match(self, line: bytes) -> re.Match[bytes]:
        return self._pattern.match(line) or _NOTHING

    def match_after(self, pattern: re.Pattern[bytes], data: bytes, start: int, end: int) -> re.Match[bytes] | None:
        """Match the line `data[start:end]` from the end of its prefix.

        A learnt field may be a tool's own word, such as mock's `INFO:`, so a second try includes the last field.
        """
        fields = self._pattern.match(data, start, end) or _NOTHING
        found = pattern.match(data, fields.end(), end)
        return found if found or not (self.learnt and fields[1]) else pattern.match(data, fields.start(1), end)

    def body(self, line: bytes) -> bytes:
        """Return the line without its prefix and indentation."""
        return line[self._match(line).end() :]

    def indent(self, line: bytes) -> int:
        fields = self._match(line)
        return max(0, len(fields[2]) - bool(fields[1]))

    def job(self, line: bytes) -> bytes | None:
        """Return the name of the job that printed the line, where the prefix has one."""
        named = _JOB.search(line, 0, self._match(line).end()) if self.learnt else None
        return named[named.lastindex or 0] if named else None

    def timestamp(self, line: bytes) -> float | None:
        """Return the time in the line's prefix, in seconds from an arbitrary origin."""
        stamp = _STAMP.search(line, 0, self._match(line).end())
        if not stamp:
            return None
        if stamp[3]:
            return float(stamp[3])
        try:
            return datetime.fromisoformat(f"{(stamp[1] or b'2000-01-01').decode()}T{stamp[2].decode()}Z").timestamp()
        except ValueError:  # digits that are no date
            return None

    def taught(self, lines: list[bytes]) -> "Prefix":
        """Return this prefix with the further fields that the lines show, peeling them off from the left."""
        prefix = self
        while len(prefix.learnt) < MAX_FIELDS and (field := _next_field([prefix.body(line[:300]) for line in lines])):
            if field in prefix.learnt:  # a row of more than MAX_ROW fields
                break
            prefix = Prefix((*prefix.learnt, field))
        return prefix


_NOTHING = next(re.finditer(rb"()()", b""))
_ANY_SHAPE = re.compile(b"|".join(b"(%s)" % shape for shape in _SHAPES))
PLAIN = Prefix()


def _next_field(bodies: list[bytes]) -> bytes | None:
    followers: defaultdict[bytes, set[bytes]] = defaultdict(set)
    for body in bodies:
        if field := _ANY_SHAPE.match(body):
            followers[_SHAPES[(field.lastindex or 0) - 1]].add(_word_after(field))
    if common := [shape for shape, words in followers.items() if len(words) >= VARIETY]:
        return common[0]
    for shape in islice(_free_shapes(bodies), TRIALS):
        if len(set(map(_word_after, filter(None, map(re.compile(shape).match, bodies))))) >= VARIETY:
            return shape
    return None


def _word_after(field: re.Match[bytes]) -> bytes:
    return field.string[field.end() :].lstrip().partition(b" ")[0]


def _free_shapes(bodies: list[bytes]) -> Iterator[bytes]:
    """Yield patterns for whatever recurs before a time of day, before words that start a line, or on every line."""
    dated: Counter[bytes] = Counter()
    labels: Counter[bytes] = Counter()
    heads: Counter[bytes] = Counter()
    for body in bodies:
        if body.startswith((b"+", b"--")) or LINE_START.match(body):
            continue
        heads.update(_DIGITS.sub(b"0", body[: end.end()]) for end in islice(_SEPARATOR.finditer(body[:80]), 3))
        if body.count(b":") > 1 and (head := _HEAD_TO_CLOCK.match(body)):
            dated[_DIGITS.sub(b"0", head[1])] += 1
        elif (start := LINE_START.search(body, 0, 100)) and body[start.start() - 1] in b" \t:]=":
            labels[_DIGITS.sub(b"0", body[: start.start()].rstrip())] += 1
    yield from (_shape(date, any_words=True) + _AFTER_CLOCK for date, count in dated.most_common() if count > 1)
    yield from (_shape(label, any_words=False) for label, count in labels.most_common() if count > 1)
    for label, count in heads.most_common(3):
        if count >= EVERY_LINE * sum(map(bool, bodies)) and not _TOOLS_OWN.search(label):
            yield _shape(label, any_words=False)


def _shape(head: bytes, *, any_words: bool) -> bytes:
    """Return a pattern for heads like this one, whose numbers differ and, as a month's name does, maybe their words."""
    general = {"digits": rb"\d++", "space": rb" ++"}
    if any_words:
        general |= {"cell": rb"[^\t\n]*+\t", "letters": rb"[A-Za-z\x80-\xff]++"}
    return b"".join(general.get(token.lastgroup or "", re.escape(token[0])) for token in _TOKEN.finditer(head))

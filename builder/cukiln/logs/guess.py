"""Rank the lines before a failure that no rule knows."""

import re

from cukiln.logs.blocks import Block
from cukiln.logs.matching import is_quoted
from cukiln.logs.rules import RuleSet

LOOK_BACK = 150
CONVINCING = 4.0

_WORD = rb"(?i)(?<![\w/.=-])(?:%s)(?![\w/=-]|\.\w)"
_SIGNS = [
    (re.compile(_WORD % rb"fatal|panic|abort(?:ed|ing)?|crash(?:ed)?|(?-i:[A-Z]\w{1,40}(?:Error|Exception))"), 5.0),
    (re.compile(_WORD % rb"errors?|exception|fail(?:s|ed|ure|ing)?|died|not ok"), 4.0),
    (re.compile("(?i)fehler|erreur|errore|erro:|[Оо]шибка|错误|錯誤|エラー|오류|失败".encode()), 4.0),  # noqa: RUF001
    (re.compile(rb"(?i)^\W*warn(?:ing)?\b|(?:: |(?-i:[a-z](?=W)))(?:warning|remark)\b[^:]{0,12}:"), -4.0),
    (re.compile(rb"[;{]$|^(?:#include|//|return |if ?\(|\d+:[^\d\s])"), -4.0),  # quoted source code
    (
        re.compile(
            _WORD % rb"can ?not|can't|could ?not|couldn't|unable to|not found|no such|missing|denied|refus\w+|invalid"
            rb"|unsupported|not supported|undefined|unknown|unrecognized|unexpected|illegal|mismatch\w*|too old|bad"
            rb"|does not|doesn't|is required|requires|must|conflicts?|timed out|corrupt\w*|differs?|expected|broken"
        ),
        3.5,
    ),
    (re.compile(rb"^(?:[^\s:]{1,200}:\d+[:,]|[\w./+-]{1,60}: |\*\*\* |!+ )"), 1.5),
    (re.compile(rb" at \S{1,200} line \d+\.$"), 3.0),  # Perl's die
    (re.compile(_WORD % rb"warning|note|deprecated|ignor(?:ed|ing)|skipp(?:ed|ing)|info|hint|debug|help"), -4.0),
    (re.compile(rb"(?i)\b(?:0|no|without) (?:\w+ )?(?:errors?|fail|fehler|erreur)"), -6.0),
    (re.compile(r"(?i)(?:error(?:e?s|i)?|fail\w{0,4}) ?[:=] *(?:0\b|\d[.e])|^-- |0 个错误".encode()), -6.0),
]
# Lines that are never the reason: progress, compiler commands, stack frames, counts and wrappers' messages.
_CHATTER = re.compile(
    rb"\W*$|\[ *\d+(?:%|/\d+)\]|g?make(?:\[\d+\])?: (?:Entering|Leaving|Nothing|\*\*\* Waiting)|libtool: (?:comp|link)"
    rb"|(?:Start|Finish)(?:\(\w+\))?: |INFO: |RPM build |Child return code|Traceback |at [\w.$/<>]+ ?\(|Executing"
    rb"|cd \S+ &&|\S*(?:cc|\+\+|clang) +-|Bad exit status|compilation terminated|ninja: Entering"
    rb"|BEGIN failed|Compilation failed in|tar: E(?:xiting|rror is not)|[\d.]++%$"
    rb"|(?:\S+: )?(?:[fF]ound )?\d+ (?:fatal )?errors?(?: found)?\.?$"
    rb"|\S+ recipe for target|\S*make\S*: Target |compilation aborted|Call Stack|For more information|See above for"
    rb"|note: This |ERROR: pip's dependency resolver|npm (?:ERR!|error) (?:A complete log|errno|path|command)"
)
# A script's own report of a status. It means failure, but does not explain it.
FAILED_STATUS = re.compile(
    rb"(?i)[\w =*:-]{0,30}?(?<![a-z])(?:exit(?:ed with)?|rc|return(?=[ _]?code))(?:[ _]?(?:code|status))?"
    rb"[:= ]+-?[1-9]\d*[ .=*-]*$"
)
# Python prints the line of source under its place, in a warning as in a traceback.
_PYTHON_PLACE = re.compile(rb'File ".*", line \d|.*\.py:\d+: \w*Warning: ')
_NAME = re.compile(rb"[\d/_'\"]")


def score(block: Block, start: int) -> float | None:
    """Rate how much a line reads like the reason for a failure. None stands for a line that never is one."""
    text = block.body(start)
    if _CHATTER.match(text) or FAILED_STATUS.match(text) or is_quoted(block, start, start + len(block.line(start))):
        return None
    above = block.around(start, 1, 0)[0]
    if block.indent(start) > block.indent(above) and _PYTHON_PLACE.match(block.body(above)):
        return None
    return sum(weight for sign, weight in _SIGNS if sign.search(text))


def likeliest(rules: RuleSet, block: Block, offset: int, floor: int, job: bytes | None) -> tuple[int, float] | None:
    """Return the offset and score of the job's best line before `offset`, no further back than row `floor`."""
    markers = rules.with_role("failed", "job-failed", "replay", "verdict", "passed", "finished", "restart")
    markers += [rule for rule in rules.rules if rule.cause == "relayed"]
    starts = block.around(offset, min(LOOK_BACK, block.row(offset) - floor), 0)[:-1]
    best, best_distance, distance = None, 0, 0
    for start in reversed(starts):
        worth = score(block, start) if job is None or block.job(start) == job else None
        if worth is None or any(rule.matches(block.line(start), block.prefix) for rule in markers):
            continue
        near_worth = worth - distance**0.5 / 2
        if best is None or near_worth > best[1]:
            best, best_distance = (start, near_worth), distance
        elif (near_worth >= CONVINCING and distance == best_distance + 1) or _is_repeat(block, start, best):
            # Of consecutive or similar errors, the first caused the rest.
            best, best_distance = (start, best[1]), distance
        distance += 1
    return best


def _is_repeat(block: Block, start: int, best: tuple[int, float]) -> bool:
    """Say whether a line is the best one's message about something else, as when one test after another fails."""
    words, others = ([word for word in block.body(at).split() if not _NAME.search(word)] for at in (start, best[0]))
    return best[1] >= CONVINCING and bool(words) and words == others

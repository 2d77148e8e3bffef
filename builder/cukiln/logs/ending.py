"""Read a log's last lines, to see whether a tool had finished there, had failed or was still at work."""

import re

from cukiln.logs.blocks import MAX_LINE, Block
from cukiln.logs.guess import CONVINCING, FAILED_STATUS, score
from cukiln.logs.model import Result
from cukiln.logs.rules import RuleSet
from cukiln.logs.rules.schema import AT_THE_END

EPILOGUE = 300  # lines that may follow a tool's final message
LAST_WORDS = 3  # lines at the end in which an error that no rule knows means failure
AFTER_MAKE = 40  # lines that a script may print after the top make has left its directory

# More work has begun, so whatever finished above was only a step.
AT_WORK = re.compile(
    rb"\[ *\d+(?:%|/\d+)\] (?!Built )|(?:CC|CXX|NVCC|LD|CCLD|AR|GEN) +\S|\S*make\S{0,9}: Entering"
    rb"|\S*(?:cc|\+\+|clang)(?:\.exe)? +[\w./-].* -[co] |checking (?:for|whether) (?!references)"
    rb"|-- (?:The \w+ compiler|Detecting|Configuring|Build files)|Compiling \S|Collecting \S|Building wheels? "
    rb"|running build|Starting >>>|==> (?:Installing|\S+ Executing)|Cloning into"
    rb"|Current runner version|building '/nix/|Running phase: (?:unpack|configure|build)|Making \w+ in "
    rb"|Installing build dep|Getting requirements to|Preparing (?:\w+ )?metadata|Obtaining file:"
)
WENT_ON = re.compile(
    AT_WORK.pattern + rb"|\[ *\d+%\] |\S*make\S{0,9}: (?:Leaving|Nothing)|-- Installing: |\S*(?:cc|\+\+|clang) +[\w./-]"
    rb"|(?:ok|PASS:?|checking) |(?i:\W*(?:\w+ ){0,3}(?:done|finished|completed?|succe\w+|passed)\b(?!.*(?:err|fail)))"
    rb"|(?i:warning: .*(?:failed|could not be)|.*falling back)"
)
DIAGNOSTIC = re.compile(
    rb": +(?:note|warning|required|in )|^[\d ]*\| |^[ ~^]+$|errors? generated|^In file incl|^instantiation of"
)
# What follows a build's last link without being more work: moving its product about, linkers' remarks, and timings.
_AFTERMATH = re.compile(
    rb"(?:\+ )?(?:\S*/)?(?:cp|mv|rm|ln|mkdir|chmod|touch|echo|[\w-]*(?:strip|objcopy|size)|dsymutil|patchelf) "
    rb"|nvlink (?:info|warning)|(?:\S*[/-])?(?:ld[\w.]{0,9}|lto-wrapper|ranlib): (?:warning|NOTE|skipping)"
    rb"|nvcc warning|.{1,300}: [iI]n function `|\S+:\(\.[\w.+]+\): warning|libtool: finish: "
    rb"|ar: creating|[ar] - \S+$"
    rb"|\S*make(?:\[\d+\])?: (?i:warning|attenzione|warnung)|(?:real|user|sys)\s+\d|[\d.]+user |\d+inputs\+"
)
_COMPILERS_REMARK = re.compile(
    DIAGNOSTIC.pattern + rb"|^ptxas.*(?:info|warning) *:|^\d+ bytes stack frame|: (?:In|At) \w+ |^from \S+:\d"
    rb"|^Remark: |^detected during|\): here$|warnings? generated|^\S+\.(?:cu|cpp)$"
)
_MSVC_AT_WORK = re.compile(rb"[\w.+-]+\.(?:c|cc|cpp|cxx|cu)$|(?i:cl(?:\.exe)?) /|Automatic MOC|.*?: warning (?:C|#)\d")
_CARET = re.compile(rb"[ ~]*\^[ ~^]*$")
_SOURCE = re.compile(rb"\.(?:cu|c|cc|cpp|cxx|hip|[fF]90)\"?(?: |$)")
_DIRECTORY = re.compile(rb"make(?:\.exe)?(?:\[(\d{1,3})\])?: (Entering|Leaving) directory")


def outermost_make(first: Block) -> int:
    """Return the depth of the first make that prints `Entering directory`. The ones above it are silent."""
    entered = _DIRECTORY.search(first.data, 0, MAX_LINE)
    return max(1, int(entered[1] or 0)) if entered and entered[2] == b"Entering" else 1


def tail(last: Block, count: int) -> list[int]:
    """Return where the last `count` lines start, leaving out the blank ones."""
    return [start for start in last.around(last.end, count, 0)[:-1] if last.body(start)]


def ends_in_project(rules: RuleSet, last: Block) -> bool:
    """Say whether only a built project's own later steps follow it. Its build tool would report their failure."""
    for start in reversed(tail(last, EPILOGUE)):
        if not last.indent(start) or AT_WORK.match(last.body(start)) or _MSVC_AT_WORK.match(last.body(start)):
            break
        if any(rule.matches(last.line(start), last.prefix) for rule in rules.with_role("project-built")):
            return True
    return False


def ending(rules: RuleSet, last: Block, outermost: int) -> Result:
    """Read upwards from the end, until a line shows how things stood. `outermost` is the depth of the top make."""
    starts = [start for start in reversed(tail(last, EPILOGUE)) if not last.goes_on(start)]
    inside_make = _is_inside_make(last, starts, outermost)
    closers = rules.with_role("finished") if inside_make else rules.with_role("finished", *AT_THE_END)
    steps = rules.with_role("passed", "tolerated", "restart")
    went_on, below, others, remarks = False, b"", 0, 0
    for distance, start in enumerate(starts):
        line, text = _both_ends(last.whole_line(start)), last.body(start)
        # A compiler's remarks under a command that compiles nothing are those of another job, which is still running.
        since = others + (0 if _SOURCE.search(line) else remarks)
        if any(rule.matches(line, last.prefix) and since < (rule.reach or EPILOGUE) for rule in closers):
            return "ok"
        left = None if inside_make else _DIRECTORY.search(text)
        if left and since < (LAST_WORDS if left[1] else AFTER_MAKE):  # the make above a numbered one may go on
            return "ok"
        if (
            AT_WORK.match(text)
            or text.startswith(b"Traceback (most")
            or any(rule.matches(line, last.prefix) for rule in steps)
        ):
            break
        if distance < LAST_WORDS and FAILED_STATUS.match(text):
            return "failed"
        is_source = bool(_CARET.match(below))
        if not is_source and (score(last, start) or 0) >= CONVINCING:
            is_last_word = distance == 0 or (distance < LAST_WORDS and not went_on)
            return "failed" if is_last_word else "unknown"
        if distance == 0 and text.endswith(b":"):  # a heading such as `In function 'f':`, whose message was cut off
            break
        if not _AFTERMATH.match(text):
            is_remark = is_source or bool(_COMPILERS_REMARK.search(text))
            others, remarks = others + (not is_remark), remarks + is_remark
        if _MSVC_AT_WORK.match(text):  # another project is being compiled
            closers = [rule for rule in closers if rule.role != "project-built"]
        went_on, below = went_on or bool(WENT_ON.match(text)), text
    return "unknown"


def _is_inside_make(last: Block, starts: list[int], outermost: int) -> bool:
    """Say whether a make has entered a directory and not left it, which means that the build had not ended."""
    moved = next(filter(None, map(_DIRECTORY.search, map(last.line, starts))), None)
    return moved is not None and (moved[2] == b"Entering" or int(moved[1] or 0) > outermost)


def _both_ends(line: bytes) -> bytes:
    """Shorten a long command to the parts that name its program and its output."""
    return line if len(line) <= MAX_LINE else line[: MAX_LINE // 2] + line[-MAX_LINE // 2 :]

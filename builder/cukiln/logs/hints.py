"""Word the fix for a finding: for the log's own build system, for what a release removed, and with the log's advice."""

import re
from collections.abc import Collection, Mapping
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path

import msgspec
import yaml
from packaging.version import Version

from cukiln.common.text import clip
from cukiln.logs.blocks import Block
from cukiln.logs.diagnostics import shown
from cukiln.logs.rules.schema import Rule

OWN = "cukiln"  # the system of cukiln's own builds
ADVICE_WITHIN = 14  # lines after an error
MAX_ADVICE = 240

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_NOT_THERE = re.compile(
    r"no member|not a member|no (?:type|template) named|is undefined|undeclared|not (?:been )?declared|does not name"
    r"|not a template|unknown type|No such file|file not found|annot open|annot find|not found"
    r"|Failed to find|C2039|C2065|C3861"
)
_DOWNLOADS = re.compile(
    r"(?i)could not find git for clone|failed to (?:clone|download file)|download (?:step for \S+ )?failed"
    r"|DOWNLOAD (?:cannot compute|HASH mismatch)|subproject downloading is disabled"
)
_GCC = r"\b(?:gcc|g\+\+|gnu)(?: (?:c\+\+ )?compiler)?(?: version)?"
_ASKS_FOR_GCC = re.compile(
    rf"(?i)(?:requires?|needs?|at least|minimum(?: of| is)?) {_GCC}[ >=v-]+(\d\d?)\b(?![\d.]* or (?:old|earl|low))"
    rf"|{_GCC}(?: must be)?(?= at least| ?>=|[ \d.v-]+(?:\+| (?:or|and) (?:later|newer|higher|above|greater)))"
    r"[ a-z>=-]+(\d\d?)\b"
)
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
_EMPTY_ADVICE = re.compile(rb"(?i)see above|usually indicates|--verbose|-v to see|bug report|--stacktrace|own risk")
_FLAG_OR_PROJECT = re.compile(rb" \[[^][]*\]$")
_NEXT_MESSAGE = re.compile(rb"(?i)\b(?:error|warning)\b.{0,12}:|\*\*\*|^(?:\[ *\d|\+ |-- |FAILED|CMake (?:Err|Warn))")


class _Removal(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    cuda: str
    names: dict[str, str]  # an expression for each name, and what to do about it
    cccl: str | None = None
    scope: str = ""  # an expression that the message must also fit
    event: str = "removed"


class _Knowledge(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    phrases: dict[str, dict[str, str]]
    removals: list[_Removal]
    gcc_added: dict[int, str]
    archs_added: dict[str, str]
    archs_removed: dict[str, str]


@cache
def _knowledge() -> _Knowledge:
    return msgspec.convert(yaml.load(Path(__file__).with_suffix(".yaml").read_bytes(), yaml.CSafeLoader), _Knowledge)


def _find_removal(text: str) -> tuple[_Removal, str, str] | None:
    """Return the removal that explains an error, with the name that the error misses and the advice on it."""
    for removal in _knowledge().removals:
        if re.search(removal.scope, text) and (removal.event != "removed" or _NOT_THERE.search(text)):
            for name, advice in removal.names.items():
                if found := re.search(rf"(?<!\w)(?:{name})(?!\w)", text):
                    return removal, found[0], advice
    return None


def removing_release(text: str) -> str | None:
    """Return the CUDA release that removed, moved or changed what an error misses."""
    return found[0].cuda if (found := _find_removal(text)) else None


def needed_gcc(text: str) -> int | None:
    """Return the GCC that an error asks for, or the one that added what it misses."""
    if asked := _ASKS_FOR_GCC.search(text):
        return int(asked[1] or asked[2])
    return next((gcc for gcc, sign in _knowledge().gcc_added.items() if re.search(sign, text, re.VERBOSE)), None)


class Hints:
    """The hints for one log, given the build systems and the toolchain that it shows."""

    def __init__(self, systems: Collection[str], toolchain: Mapping[str, str]) -> None:
        self._systems, self._cuda = systems, toolchain.get("cuda")
        self._gcc = int(major[1]) if (major := re.match(r"GNU (\d{1,2})", toolchain.get("host-compiler", ""))) else None
        self.is_own_build = OWN in systems

    def hint(self, rule: Rule, text: str, arch: str | None) -> str:
        general = self._for_system(rule.hints) or rule.hint or ""
        if rule.kind == "unsupported-arch" and arch and (history := self._arch_history(arch)):
            general = f"{history} {general}"
        if self.is_own_build and _DOWNLOADS.search(text):
            general = "Builds have no network. Add what it fetches to `package.sources` in matrix.yaml, or do without."
        hint = (self._removal(text) or self._newer_gcc(text) if rule.cause else None) or general
        return _PLACEHOLDER.sub(lambda name: self._phrases.get(name[1], name[0]), hint)

    def _for_system(self, choices: dict[str, str]) -> str | None:
        """Take the first choice that is for one of the log's systems."""
        return next((text for system, text in choices.items() if system in self._systems), None)

    @cached_property
    def _phrases(self) -> dict[str, str]:
        return {name: self._for_system(choices) or choices["other"] for name, choices in _knowledge().phrases.items()}

    def _removal(self, text: str) -> str | None:
        if not (found := _find_removal(text)) or (self._cuda and Version(self._cuda) < Version(found[0].cuda)):
            return None
        removal, name, advice = found
        release = f"CCCL {removal.cccl} (CUDA {removal.cuda})" if removal.cccl else f"CUDA {removal.cuda}"
        return f"{release} {removal.event} {name}. {advice} Or choose an older release with {{toolkit}}."

    def _newer_gcc(self, text: str) -> str | None:
        gcc = needed_gcc(text) if self.is_own_build else None
        if not gcc or (self._gcc and self._gcc >= gcc):
            return None
        own = (
            ""
            if _ASKS_FOR_GCC.search(text)
            else " If it has that already, the project must ask for a later C++ standard."
        )
        return f"This needs GCC {gcc} or later: add `gcc: {gcc}` to `options` in matrix.yaml.{own}"

    def _arch_history(self, arch: str) -> str:
        """Name the releases that added and removed the arch, where they are known."""
        from cukiln.matrix.facts import toolkits  # slow to import, and only this failure needs it

        releases, target = list(toolkits()), arch.removeprefix("sm_")
        having = [index for index, toolkit in enumerate(toolkits().values()) if target in (toolkit.targets or ())]
        added, removed = _knowledge().archs_added.get(target), _knowledge().archs_removed.get(target)
        if having and having[0] > 0:
            added = releases[having[0]]
        if having and having[-1] + 1 < len(releases):
            removed = releases[having[-1] + 1]
        events = {"added": added, "removed": removed}
        return " ".join(f"CUDA {release} {event} {arch}." for event, release in events.items() if release)


def with_advice(hint: str, block: Block, offset: int) -> str:
    """Put the advice that a tool gives with its error, if any, before our own."""
    starts = block.around(offset, 0, 0 if block.is_restored(offset) else ADVICE_WITHIN)
    own, *later = (start for start in starts if block.job(start) == block.job(offset))
    starts = [own, *takewhile(lambda start: not _NEXT_MESSAGE.search(block.body(start)), later)]
    for index, start in enumerate(starts):
        if (advice := _ADVICE.search(block.body(start))) and not _EMPTY_ADVICE.search(advice[1]):
            sentence = _sentence(advice[1], block, starts[index:])
            return f'The log says: "{clip(shown(sentence), MAX_ADVICE)}" {hint}'
    return hint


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

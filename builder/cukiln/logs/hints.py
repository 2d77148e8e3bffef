"""Word the fix for a finding, for the log's own build system and platform.

A hint says something that the message does not, or there is none. These are tried in order: what a CUDA or GCC release
changed, the known errors in advice/, the header or package that has what is missing, the rule's own hint, and the
tool's advice.
"""

import re
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path

import msgspec
import yaml
from packaging.version import Version

from cukiln.logs.advice import find_advice
from cukiln.logs.blocks import Block
from cukiln.logs.diagnostics import shown
from cukiln.logs.includes import missing_include
from cukiln.logs.missing import missing_thing
from cukiln.logs.quoted_advice import quoted_advice
from cukiln.logs.rules.schema import Rule
from cukiln.logs.translations import in_english

OWN = "cukiln"  # the system of cukiln's own builds
ABOVE, BELOW = 15, 20  # the lines around an error that advice may depend on
SIGNS_WITHIN = 32768  # bytes around an error that may show its platform

_PLACEHOLDER = re.compile(r"(?<![%$])\{(\w+)\}")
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
_MISSPELT_ARCH = re.compile(r"'(?i:(compute|sm)[_-]?(?:(?:compute|sm)_?)?(\d\d?)\.?(\d[af]?))'")
_PIP_DOWNLOAD = re.compile(
    rb"(?:Downloading|Using cached)\s+(?:\S{1,300}/)?(?P<name>[\w.+-]{1,200}?)\.(?P<suffix>tar\.gz|zip|whl)"
)
_PIP_BUILD = re.compile(rb"Building (?:wheel|editable) for ([\w.-]{1,200}) \(")
_NEW_ERROR = re.compile(r"(?i)\b(?:error|warning)\b.{0,12}:|\*\*\*|^-- |^Call Stack|^CMake (?:Err|Warn)")


class _Removal(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    cuda: str
    names: dict[str, str]  # an expression for each name, and what to do about it
    cccl: str | None = None
    scope: str = ""  # an expression that the message must also fit
    event: str = "removed"


class _Knowledge(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    signs: dict[str, str]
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
        self.is_own_build = any(system.startswith(OWN) for system in systems)
        self._systems = {*systems, *([OWN] if self.is_own_build else [])}
        self._toolchain, self._cuda = toolchain, toolchain.get("cuda")
        self._gcc = int(major[1]) if (major := re.match(r"GNU (\d{1,2})", toolchain.get("host-compiler", ""))) else None

    def at(self, block: Block, offset: int, rule: Rule | None, text: str, arch: str | None) -> str | None:
        """Return the hint for the cause, which may draw on the lines around it. A guess has no rule."""
        nearby = block.data[max(0, offset - SIGNS_WITHIN) : offset + SIGNS_WITHIN].decode(errors="replace")
        shown_here = {name for name, sign in _knowledge().signs.items() if re.search(sign, nearby)}
        starts = [start for start in block.around(offset, ABOVE, BELOW) if block.job(start) == block.job(offset)]
        lines, own = [shown(block.body(start)) for start in starts], starts.index(block.line_start(offset))
        end = next((at for at in range(own + 1, len(lines)) if _NEW_ERROR.search(lines[at])), len(lines))
        text = in_english(text)
        paragraph = " ".join(filter(None, [text, *lines[own + 1 : end]]))
        hints = Hints(self._systems | shown_here, self._toolchain)
        hint = hints.hint(rule, text, arch, paragraph, "\n".join(lines))
        # A configure script words its errors freely, but the check that failed is on the line above.
        if own and rule and rule.kind == "configure-error" and not missing_thing(text):
            hint = hints._provider(lines[own - 1], lines[own - 1]) or hint
        in_test = text.startswith("E   ") or (rule and rule.cause == "test")  # the lines below belong to the next test
        return hint or _source_build(block, offset) or (None if in_test else quoted_advice(block, offset))

    def hint(self, rule: Rule | None, text: str, arch: str | None, paragraph: str = "", near: str = "") -> str | None:
        """`paragraph` is the message with the lines that continue it, and `near` all the lines around it."""
        values: dict[str, str] = {}
        hint = None
        if not rule or rule.cause:
            hint = self._download(text) or self._removal(text) or self._newer_gcc(text)
            found = None if hint else find_advice(text, paragraph or text, near or text, self._systems)
            if not found or found.advice.fallback:
                hint = hint or _include_hint(text)
            if not hint and found:
                hint, values = self._for_system(found.advice.hints) or found.advice.hint, found.values
            if not hint and rule and rule.kind == "unsupported-arch":
                hint = self._unknown_arch(text, arch)
            hint = hint or self._provider(text, paragraph or text)
        if rule and not hint:
            hint = self._for_system(rule.hints) or rule.hint
        return self.worded(hint, values) if hint else None

    def worded(self, hint: str, values: Mapping[str, str]) -> str:
        """Fill in the values from the message, and the places where the log's build system sets things."""
        phrases = _knowledge().phrases
        words = {name: self._for_system(choices) or choices["other"] for name, choices in phrases.items()} | {**values}
        return _PLACEHOLDER.sub(lambda name: words.get(name[1], name[0]), hint)

    def _for_system(self, choices: dict[str, str]) -> str | None:
        """Take the first choice that is for one of the log's systems."""
        return next((text for system, text in choices.items() if system in self._systems), None)

    def _download(self, text: str) -> str | None:
        if not self.is_own_build or not _DOWNLOADS.search(text):
            return None
        return "Builds have no network. Add what it fetches to `package.sources` in matrix.yaml, or do without."

    def _provider(self, text: str, paragraph: str) -> str | None:
        from cukiln.logs.install_hints import install_hint  # slow to import, and only a failure needs it

        return install_hint(text, paragraph, self._systems)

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

    def _unknown_arch(self, text: str, arch: str | None) -> str | None:
        """Tell a misspelt arch from one that a release added or removed."""
        if (written := _MISSPELT_ARCH.search(text)) and (
            right := f"{written[1].lower()}_{written[2]}{written[3]}"
        ) not in text:
            return f"No release of nvcc takes this spelling. Write {right}."
        added, removed = _arch_history(arch) if arch else (None, None)
        if removed and (not added or not self._cuda or Version(self._cuda) >= Version(removed)):
            since = f" It came with CUDA {added}." if added and not self._cuda else ""
            fix = f"Take it out of {{archs}}, or choose a release before {removed} with {{toolkit}}."
            return f"CUDA {removed} removed {arch}.{since} {fix}"
        if added:
            fix = "Choose that or a later release with {toolkit}, or take it out of {archs}."
            return f"CUDA {added} added {arch}. {fix}"
        return None


def _include_hint(text: str) -> str | None:
    if not (include := missing_include(text)):
        return None
    in_c = f" (in C, <{include.in_c}>)" if include.in_c else ""
    return (
        f"{include.name} is in <{include.header}>{in_c}. Include that in this file: other headers bring it in only "
        "in some releases of their libraries."
    )


def _source_build(block: Block, offset: int) -> str | None:
    """Explain an error in the build of a package that pip has downloaded as source."""
    downloads = list(_PIP_DOWNLOAD.finditer(block.data, 0, offset))
    # pip reads each package's metadata right after its download, and builds the wheels at the end.
    if building := [one[1] for one in _PIP_BUILD.finditer(block.data, 0, offset)]:
        start = re.sub(rb"[-_.]", b"-", building[-1].lower()) + b"-"
        downloads = [one for one in downloads if re.sub(rb"[-_.]", b"-", one["name"].lower()).startswith(start)]
    if not downloads or downloads[-1]["suffix"] == b"whl":
        return None
    if b"subprocess-exited-with-error" not in block.data[downloads[-1].end() : offset + SIGNS_WITHIN]:
        return None
    package = shown(downloads[-1]["name"])
    return (
        f"This is the build of {package}, which pip took as source for want of a wheel for this Python and platform. "
        "Another release of it, or an older Python, may have one."
    )


def _arch_history(arch: str) -> tuple[str | None, str | None]:
    """Return the releases that added and removed the arch, where they are known."""
    from cukiln.matrix.facts import toolkits  # slow to import, and only this failure needs it

    releases, target = list(toolkits()), arch.removeprefix("sm_")
    having = [index for index, toolkit in enumerate(toolkits().values()) if target in (toolkit.targets or ())]
    added, removed = _knowledge().archs_added.get(target), _knowledge().archs_removed.get(target)
    if having and having[0] > 0:
        added = releases[having[0]]
    if having and having[-1] + 1 < len(releases):
        removed = releases[having[-1] + 1]
    return added, removed

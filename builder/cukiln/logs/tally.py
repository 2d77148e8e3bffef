"""Collapse matched lines into findings."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import methodcaller

from cukiln.common.findings import Finding
from cukiln.kit.arch import Arch
from cukiln.logs.archs import HOST, tagged_arch
from cukiln.logs.blocks import Block
from cukiln.logs.diagnostics import shown
from cukiln.logs.hints import Hints
from cukiln.logs.matching import Hits, hit_archs, message
from cukiln.logs.rules.schema import Rule

MAX_PER_RULE = 100  # distinct messages; further ones are counted together
MAX_SOURCES = 50_000  # in one log
MAX_NAME = 300

_TEMPORARY = re.compile(rb"tmpxft_[0-9a-f]+_[0-9a-f]+-\d+_")
_STAGE = re.compile(rb"(?:\.compute_\w+)?\.ptx$")
_VARYING = re.compile(rb"0x[0-9a-f]+|\b\d+\b")


@dataclass(slots=True)
class _Entry:
    text: str
    line: int
    count: int = 0
    last_line: int = 0
    sources: dict[bytes, None] = field(default_factory=dict)
    phases: dict[str, None] = field(default_factory=dict)


class Tally:
    """The findings of one log, which grow as its blocks are read."""

    def __init__(self) -> None:
        self._entries: dict[Rule, dict[tuple[bytes, str | None], _Entry]] = {}
        self._sources = 0

    def add(self, rule: Rule, block: Block, hits: Hits, phases: list[tuple[int, str | None]], *, tagged: bool) -> None:
        """Count the hits. `phases` says where each phase starts, and `tagged` whether a line may have a `[sm_86] `."""
        starts, matches = list(hits), list(hits.values())
        cuts = [bisect_left(starts, offset) for offset, _ in phases]
        for (_, phase), low, high in zip(phases, cuts, [*cuts[1:], len(starts)], strict=True):
            if low < high:
                self._add_in_phase(rule, block, matches[low:high], phase, tagged)

    def _add_in_phase(
        self, rule: Rule, block: Block, hits: list[re.Match[bytes]], phase: str | None, tagged: bool
    ) -> None:
        if rule.needs_arch:  # one finding, which counts its sources
            entry = self._entry(rule, block, hits[0], None)
            self._note(entry, phase, [hit["source"] for hit in hits])
            return
        # Lines with equal groups are the same finding, so only the first of them is looked at closely.
        keys: list[object]
        if rule.arch_within or rule.in_ptxas_run:
            keys = [hit.pos for hit in hits]
        elif not (groups := [name for name in rule.pattern.groupindex if name != "text"]):
            keys = [block.line(hit.pos) for hit in hits]
        elif tagged:
            keys = [(hit.group(*groups), tagged_arch(block, hit.pos)) for hit in hits]
        else:
            keys = list(map(methodcaller("group", *groups), hits))
        first = dict(zip(reversed(keys), reversed(hits), strict=True))
        last_line = block.line_number(hits[-1].pos) if rule.cause else 0
        for key, count in Counter(keys).items():
            hit = first[key]
            source = hit.groupdict().get("source")
            for arch in hit_archs(rule, block, hit):
                entry = self._entry(rule, block, hit, arch)
                entry.count += count
                entry.last_line = last_line
                self._note(entry, phase, [source] if source else [])

    def _note(self, entry: _Entry, phase: str | None, sources: list[bytes]) -> None:
        if phase and len(entry.phases) < MAX_PER_RULE:
            entry.phases[phase] = None
        if self._sources < MAX_SOURCES:
            known = len(entry.sources)
            entry.sources.update(dict.fromkeys(source[-MAX_NAME:] for source in sources if source not in entry.sources))
            self._sources += len(entry.sources) - known

    def _entry(self, rule: Rule, block: Block, hit: re.Match[bytes], arch: str | None) -> _Entry:
        entries = self._entries.setdefault(rule, {})
        groups = hit.groupdict()
        if "key" in groups or rule.title or not rule.cause:
            key = groups.get("key") or b""
        else:
            key = _VARYING.sub(b"", block.body(hit.pos))
        if (key, arch) not in entries and len(entries) >= MAX_PER_RULE:
            key, arch = b"\n", arch if len(entries) < 2 * MAX_PER_RULE else None
        if (key, arch) not in entries:
            text = shown(groups["text"]) if groups.get("text") else message(rule, block, hit.pos)
            text = f"further messages, the first: {text}" if key == b"\n" else rule.title or text
            entries[key, arch] = _Entry(text, block.line_number(hit.pos))
        return entries[key, arch]

    def findings(self, archs: tuple[str, ...], hints: Hints, failure_line: int | None) -> Iterator[Finding]:
        """Yield the findings of a build for `archs`. It survived errors before `failure_line`, or all if None."""
        for rule, entries in self._entries.items():
            if rule.needs_arch and (not archs or set(rule.needs_arch) & set(archs)):
                continue
            for (key, arch), entry in entries.items():
                survived = rule.cause and (failure_line is None or entry.last_line < failure_line)
                if survived and rule.cause in ("nearby", "relayed") and rule.severity == "error":
                    continue
                if arch is None and rule.passes and hints.is_own_build:
                    if any(_repeats(entry, other) for (same, on), other in entries.items() if same == key and on):
                        continue
                    arch = HOST
                sources = tuple(dict.fromkeys(map(_source_name, entry.sources)))
                for meant in _archs_meant(rule, key, archs) or [arch]:
                    yield Finding(
                        kind=rule.kind,
                        severity="note" if survived and rule.severity == "error" else rule.severity,
                        text=entry.text,
                        arch=meant,
                        count=len(sources) if rule.needs_arch else entry.count,
                        line=entry.line,
                        hint=hints.hint(rule, entry.text, meant),
                        sources=sources,
                        phases=tuple(entry.phases),
                    )


def _repeats(host: _Entry, device: _Entry) -> bool:
    """Say whether the host's pass over the sources only repeats what a device's pass said."""
    return host.count <= device.count and host.sources.keys() <= device.sources.keys()


def _archs_meant(rule: Rule, key: bytes, archs: tuple[str, ...]) -> list[str | None]:
    """Pick those of the build's archs that a finding is about without naming them."""
    if rule.needs_arch:
        return [arch for arch in archs if arch == rule.needs_arch[0].rstrip("af")]
    if rule.archs_below and key.isdigit():
        return [arch for arch in archs if arch.startswith("sm_") and Arch.of(arch).capability < int(key)]
    return []


def _source_name(raw: bytes) -> str:
    """Return the source's name for one of nvcc's temporary files, such as tmpxft_..._gemm.compute_86.ptx."""
    return shown(_STAGE.sub(b"", _TEMPORARY.split(raw)[-1]))

"""What changed between two builds of a cell: its status, findings, packages and kernels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from rich.filesize import decimal

from cukiln.common.findings import Finding, arch_order
from cukiln.compare.cells import BuiltCell
from cukiln.compare.model import ArchComparison, ArchFigures, Change, Kind, Verdicts
from cukiln.formats.kernels import Kernel
from cukiln.formats.symbols import short_name

MIN_GROWTH = 0.05  # the smallest growth in size that is reported
_FIGURES: dict[str, tuple[Kind, str]] = {"stack": ("spills", "stack bytes"), "registers": ("registers", "registers")}


class Pair:
    def __init__(self, before: BuiltCell, after: BuiltCell) -> None:
        self.before, self.after = before, after
        self.name = before.id if before.id == after.id else f"{before.id} → {after.id}"
        self.audited = bool(before.result.audit and after.result.audit)

    def changes(self) -> Iterator[Change]:
        old, new = self.before.result, self.after.result
        if new.status == "failed":
            why = new.cause.text if new.cause else str(new.error).partition("\n")[0]
            text = f"{'still fails' if old.status == 'failed' else 'now fails'}: {why}"
            yield Change(kind="failed", worse=old.status == "ok", cell=self.name, text=text)
        elif old.status == "failed":
            yield Change(kind="fixed", worse=False, cell=self.name, text="builds again")
        yield from self._test_changes()
        if self.audited:  # a build that stopped early has neither lost its kernels nor fixed its warnings
            yield from self._finding_changes()
            yield from self._kernel_changes()
            sizes = (sum(file.size for file in result.packages if ".src." not in file.name) for result in (old, new))
            yield from self._size_change("packages", next(sizes), next(sizes))

    def archs(self) -> list[ArchComparison]:
        if not self.audited:
            return []
        old, new = self.before.kernels, self.after.kernels
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for key in old | new:
            state = "added" if key not in old else "lost" if key not in new else "changed"
            counts[key[0]]["identical" if self.identical(key) else state] += 1
        return [
            ArchComparison(
                cell=self.name,
                arch=arch,
                before=_figures(self.before, arch),
                after=_figures(self.after, arch),
                **{state: counts[arch][state] for state in ("added", "lost", "identical", "changed")},
            )
            for arch in sorted(counts, key=arch_order)
        ]

    def identical(self, key: tuple[str, str]) -> bool:
        old, new = ({kernel.digest for kernel in cell.kernels.get(key, ())} for cell in (self.before, self.after))
        return old == new

    def verdicts(self) -> Verdicts | None:
        old, new = self.before.verdict, self.after.verdict
        return None if old.status == new.status == "untested" else Verdicts(self.name, old.summary, new.summary)

    def _test_changes(self) -> Iterator[Change]:
        """Report test steps that broke or were fixed. A step that did not run counts as neither."""
        for step in self.after.verdict.steps:
            had_failed = self.before.verdict.status_of(step.name) == "failed"
            if step.status == "failed":
                text = f"the {step.name} step {'still' if had_failed else 'now'} fails ({step.place}): {step.text}"
                yield Change(kind="tests", worse=not had_failed, cell=self.name, text=text)
            elif step.status == "passed" and had_failed:
                yield Change(kind="fixed", worse=False, cell=self.name, text=f"the {step.name} step passes again")

    def _finding_changes(self) -> Iterator[Change]:
        old, new = (
            {_identity(finding): finding for finding in cell.findings if finding.severity != "note"}
            for cell in (self.before, self.after)
        )
        for key, finding in (old | new).items():
            text = f"{finding.severity} {finding.kind}: {finding.text}"
            if key not in new:
                yield Change(kind="fixed", worse=False, cell=self.name, arch=finding.arch, text=f"gone: {text}")
            elif key not in old:
                weight = float(finding.severity == "error")
                yield Change(kind="findings", worse=True, cell=self.name, arch=finding.arch, text=text, weight=weight)

    def _kernel_changes(self) -> Iterator[Change]:
        old, new = self.before.kernels, self.after.kernels
        for key in old | new:
            arch, name = key[0], short_name(key[1])
            for kind, worse, text, weight in _differences(old.get(key, []), new.get(key, [])):
                yield Change(kind=kind, worse=worse, cell=self.name, arch=arch, kernel=name, text=text, weight=weight)
            if key in old and key in new and old[key][0].code == new[key][0].code:
                sizes = (max(kernel.size for kernel in side[key]) for side in (old, new))
                yield from self._size_change("code", next(sizes), next(sizes), arch, name)

    def _size_change(
        self, what: str, old: int, new: int, arch: str | None = None, kernel: str | None = None
    ) -> Iterator[Change]:
        if old and abs(growth := new / old - 1) >= MIN_GROWTH:
            text = f"{what} {decimal(old)} → {decimal(new)} ({growth:+.0%})"
            yield Change(
                kind="size", worse=new > old, cell=self.name, arch=arch, kernel=kernel, text=text, weight=abs(new - old)
            )


def _identity(finding: Finding) -> tuple[object, ...]:
    """A key that pairs a finding across builds. It ignores line numbers, counts and hashes, which change."""
    return finding.kind, finding.severity, finding.arch, re.sub(r"[\da-f]{8,}|\d[\d,.]*", "", finding.text)


def _differences(old: list[Kernel], new: list[Kernel]) -> Iterator[tuple[Kind, bool, str, float]]:
    was_dead, dead = (next((kernel for kernel in side if kernel.dead), None) for side in (old, new))
    if not new:
        yield "lost", not was_dead, "a dead kernel is gone" if was_dead else "no longer built", 0
    elif dead and not was_dead:
        yield "dead", True, f"{'now' if old else 'new, and'} dead: it {dead.dead_reason}", 0
    elif not old:
        yield "added", False, "new", 0
    elif was_dead and not dead:
        yield "fixed", False, "no longer dead", 0
    elif old[0].code != new[0].code:
        lost = new[0].code == "ptx"
        yield "lost" if lost else "added", lost, "now PTX only" if lost else "now has SASS", 0
    else:
        for field, (kind, noun) in _FIGURES.items():
            before, after = (max(getattr(kernel, field) or 0 for kernel in side) for side in (old, new))
            if before != after:
                yield kind, after > before, f"{noun} {before} → {after}", abs(after - before)


def _figures(cell: BuiltCell, arch: str) -> ArchFigures | None:
    totals = next((row for row in cell.result.audit.archs if row.arch == arch), None) if cell.result.audit else None
    if not totals:
        return None
    return ArchFigures(totals.kernels, totals.size, totals.max_registers, totals.max_stack, cell.compile_seconds(arch))

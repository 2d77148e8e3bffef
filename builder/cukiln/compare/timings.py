"""What changed between the `bench` runs of paired cells."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cukiln.bench.model import BenchRun, Measurement
from cukiln.common.text import counted
from cukiln.compare.builds import Pair
from cukiln.compare.cells import BuiltCell
from cukiln.compare.model import Change, TimingComparison
from cukiln.compare.stats import MIN_ROUNDS, estimate_all
from cukiln.formats.symbols import short_name

_WRONG = ("incorrect", "failed")


class _Match(NamedTuple):
    cell: str
    arch: str | None
    identical_sass: bool
    before: Measurement
    after: Measurement


class Timings:
    """Compares timings. All cells are corrected together, so a larger matrix raises no more false alarms."""

    def __init__(self, pairs: Sequence[Pair], min_effect: float, fdr: float) -> None:
        self.notes: list[str] = []
        self.changes: list[Change] = []
        matches = [match for pair in pairs for match in self._matches(pair)]
        estimates = estimate_all([(match.before.samples, match.after.samples) for match in matches], min_effect, fdr)
        self.rows = [
            TimingComparison(
                cell=match.cell,
                arch=match.arch,
                kernel=match.after.kernel,
                problem=match.after.problem,
                identical_sass=match.identical_sass,
                **estimate._asdict(),
            )
            for match, estimate in zip(matches, estimates, strict=True)
        ]
        self.changes += [_flagged(row) for row in self.rows if row.verdict in ("slower", "faster")]

    def _matches(self, pair: Pair) -> Iterator[_Match]:
        old, new = pair.before.bench, pair.after.bench
        if pair.before.bench_is_stale or pair.after.bench_is_stale:
            self.notes.append(f"{pair.name}: a bench.json from an earlier build was ignored")
        if new:
            self.changes += _verdict_changes(pair, old, new)
        if not old or not new:
            if old or new:
                self.notes.append(f"{pair.name}: only the {'first' if old else 'second'} side has timings")
            return
        if _model(old) != _model(new):
            self.notes.append(f"{pair.name}: timings from {_model(old)} and {_model(new)} are not compared")
            return
        self.notes += (f"{pair.name}: {caveat}" for caveat in _caveats(old, new))

        was, now = ({(one.kernel, one.problem): one for one in run.measurements if one.samples} for run in (old, new))
        shared = [key for key in now if key in was]
        usable = [key for key in shared if min(len(was[key].samples), len(now[key].samples)) >= MIN_ROUNDS]
        if few := len(shared) - len(usable):
            self.notes.append(f"{pair.name}: {counted(few, 'timing')} with under {MIN_ROUNDS} rounds not compared")
        if alone := len(was.keys() ^ now.keys()):
            self.notes.append(f"{pair.name}: {counted(alone, 'timing')} on one side only")
        old_code, new_code = _running_code(pair.before, old), _running_code(pair.after, new)
        for key in usable:
            arch, digest = new_code.get(key[0], (None, None))
            same = digest is not None and digest == old_code.get(key[0], (None, None))[1]
            yield _Match(pair.name, arch, same, was[key], now[key])


def _model(run: BenchRun) -> str:
    """Describe a GPU by more than its name, because a MIG slice may have the name of the whole GPU."""
    return f"{run.gpu.name} ({run.gpu.multiprocessors} SMs)" if run.gpu.multiprocessors else run.gpu.name


def _caveats(old: BenchRun, new: BenchRun) -> Iterator[str]:
    if old.gpu.uuid != new.gpu.uuid:
        yield f"the timings come from two different {new.gpu.name} cards"
    if old.driver != new.driver:
        yield f"the driver changed from {old.driver} to {new.driver}"
    if reasons := {reason for run in (old, new) for clocks in run.clocks for reason in clocks.throttled}:
        yield f"the GPU was throttled: {', '.join(sorted(reasons))}"


def _running_code(cell: BuiltCell, run: BenchRun) -> dict[str, tuple[str, str]]:
    """By kernel, the arch and digest of the SASS that the driver picks: the newest that runs on this GPU."""
    capability, candidates = run.gpu.capability, []
    for (arch, signature), (kernel, *_) in cell.kernels.items():
        digits = arch.removeprefix("sm_").rstrip("af")
        number = int(digits) if digits.isdecimal() else 0
        fits = number == capability if arch.endswith("a") else capability // 10 * 10 <= number <= capability
        if fits and kernel.code == "sass":
            candidates.append((number, arch, short_name(signature), kernel.digest))
    return {name: (arch, digest) for _, arch, name, digest in sorted(candidates)}


def _verdict_changes(pair: Pair, old: BenchRun | None, new: BenchRun) -> Iterator[Change]:
    before = old.verdicts() if old else {}
    for kernel, verdict in new.verdicts().items():
        was = before.get(kernel)
        text = f"{f'{was} → ' if was else ''}{verdict} on {new.gpu.name}"
        if verdict in _WRONG and was not in _WRONG:
            yield Change(kind="wrong", worse=True, cell=pair.name, kernel=kernel, text=text)
        elif was in _WRONG and verdict == "passed":
            yield Change(kind="fixed", worse=False, cell=pair.name, kernel=kernel, text=text)
        elif was == "passed" and verdict == "unsupported" and old and _model(old) == _model(new):
            yield Change(kind="lost", worse=True, cell=pair.name, kernel=kernel, text=text)


def _flagged(row: TimingComparison) -> Change:
    text = f"{row.effect:+.1%} ({row.low:+.1%} to {row.high:+.1%}), {row.before:.4g} → {row.after:.4g} ms"
    text += f" at {row.problem}" + ("; identical SASS, so the cause is outside the kernel" * row.identical_sass)
    return Change(
        kind="slower" if row.effect > 0 else "faster",
        worse=row.effect > 0,
        cell=row.cell,
        arch=row.arch,
        kernel=row.kernel,
        text=text,
        weight=abs(row.effect),
    )

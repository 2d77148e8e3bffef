"""Sum up the modules of GPU code per arch, and report dead kernels."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from cukiln.audit.device import Module
from cukiln.common.findings import MAX_SOURCES, Finding, Severity
from cukiln.formats.kernels import Kernel
from cukiln.kit.arch import Arch
from cukiln.results.model import ArchTotals


def distinct_kernels(modules: Sequence[Module]) -> tuple[Kernel, ...]:
    """List each kernel once, even if it is instantiated in several source files or shipped in several forms."""
    kernels: dict[tuple[str, str, str], Kernel] = {}
    for module in modules:
        for kernel in module.kernels:
            kernels.setdefault((kernel.name, kernel.arch, kernel.digest), kernel)
    compiled = {(kernel.name, kernel.arch) for kernel in kernels.values() if kernel.code == "sass"}
    kept = (
        kernel for kernel in kernels.values() if kernel.code == "sass" or (kernel.name, kernel.arch) not in compiled
    )
    return tuple(sorted(kept, key=lambda kernel: (Arch.of(kernel.arch), kernel.name, kernel.digest)))


def _forms(modules: Sequence[Module]) -> set[tuple[str, str]]:
    """The (arch, "sass" or "ptx") pairs present. Source files without kernels count only if no file has kernels."""
    return {(m.arch, m.code) for m in modules if m.kernels or not m.readable} or {(m.arch, m.code) for m in modules}


def arch_totals(modules: Sequence[Module], kernels: Sequence[Kernel]) -> tuple[ArchTotals, ...]:
    forms = _forms(modules)
    totals = []
    for arch in sorted({arch for arch, _ in forms}, key=Arch.of):
        own = [kernel for kernel in kernels if kernel.arch == arch]
        totals.append(
            ArchTotals(
                arch=arch,
                sass=(arch, "sass") in forms,
                ptx=(arch, "ptx") in forms,
                kernels=len(own),
                dead=sum(kernel.dead for kernel in own),
                size=sum(kernel.size for kernel in own),
                max_registers=max((kernel.registers or 0 for kernel in own), default=0),
                max_shared_memory=max((kernel.shared_memory or 0 for kernel in own), default=0),
                max_stack=max((kernel.stack or 0 for kernel in own), default=0),
            )
        )
    return tuple(totals)


def dead_kernel_findings(
    kernels: Sequence[Kernel], severity: Severity, is_apart: Callable[[str], bool]
) -> Iterator[Finding]:
    """Report dead kernels: one finding per arch, and a separate one for each file that `is_apart` selects."""
    totals = Counter(kernel.arch for kernel in kernels)
    dead: dict[tuple[str, str], list[Kernel]] = defaultdict(list)
    for kernel in kernels:
        if kernel.dead:
            dead[kernel.arch, kernel.file if is_apart(kernel.file) else ""].append(kernel)
    for (arch, _), found in dead.items():
        reason = Counter(kernel.dead_reason for kernel in found).most_common(1)[0][0]
        example = next(kernel for kernel in found if kernel.dead_reason == reason)
        name = example.name if len(example.name) <= 160 else f"{example.name[:157]}..."
        yield Finding(
            kind="dead-kernel",
            severity=severity,
            arch=arch,
            count=len(found),
            file=example.file,
            text=f"{len(found)} of {totals[arch]} kernels cannot work on {arch}: {name} {reason}",
            hint=_dead_hint(arch),
            sources=tuple(kernel.name for kernel in found[:MAX_SOURCES]),
        )


def _dead_hint(arch: str) -> str:
    number, suffix, _ = Arch.of(arch)
    hint = f"compile these kernels only for the archs they were written for, or drop {arch}"
    if number >= 90 and not suffix:
        return f"{hint}; kernels written for this GPU need {arch}a" + (f" or {arch}f" if number >= 100 else "")
    return hint


def unreadable_findings(modules: Sequence[Module]) -> Iterator[Finding]:
    for arch, count in Counter(module.arch for module in modules if not module.readable).items():
        text = f"{count} {arch} modules are in an unknown encoding, so their kernels were not checked"
        yield Finding(kind="unreadable-code", severity="note", arch=arch, count=count, text=text)

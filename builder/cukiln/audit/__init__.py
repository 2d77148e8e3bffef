"""Check finished packages and report findings. The audit only reads files, and never runs them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from cukiln.audit import contents, coverage, gpu, host, runtimes
from cukiln.audit.distro import distro_findings
from cukiln.audit.drivers import driver_needs
from cukiln.audit.loader import Loader
from cukiln.audit.scan import Inventory, scanned
from cukiln.audit.spec_hints import for_own_spec
from cukiln.audit.waivers import covers, unused_findings, waive
from cukiln.common.findings import SEVERITIES, Finding, Severity
from cukiln.errors import InputError
from cukiln.formats.kernels import Kernel
from cukiln.kit.arch import Arch
from cukiln.matrix.facts import Distro, find_distro
from cukiln.matrix.model import Waiver
from cukiln.results.model import ArchTotals, Audit

__all__ = ["ArchTotals", "Audit", "Kernel", "audit"]

# An extra check. It gets the unpacked packages and the findings so far, and returns further findings.
Further = Callable[[Loader, Sequence[Finding]], Iterable[Finding]]


def audit(
    paths: Sequence[Path],
    *,
    archs: Sequence[str] = (),
    distro: str | Distro | None = None,
    dead_kernels: Severity = "error",
    cuda: str | None = None,
    whole: bool = False,
    waivers: Sequence[Waiver] = (),
    further: Further | None = None,
    own_spec: bool = False,
) -> Audit:
    """Check packages, binaries or directories of them together, as one product.

    `archs` ("sm_90a", "86-virtual") must be present. `distro` limits the versions of the system libraries, and `cuda`
    ("12.9") is the release that a shared CUDA runtime must belong to. `whole` means that these are all the packages of
    one build, so a file or symbol that they lack is an error. With `own_spec`, the hints are worded for a packager's
    own spec.
    """
    try:
        requested = [Arch.of(arch) for arch in archs]
        target = find_distro(distro) if distro and isinstance(distro, str) else distro or None
    except ValueError as error:
        raise InputError(str(error)) from error

    def is_waived(kind: str, file: str) -> bool:
        return any(covers(waiver, kind, file) for waiver in waivers)

    with scanned(paths) as found:
        kernels, binaries = gpu.distinct_kernels(found.modules), coverage.coverages(found.modules, requested)
        loader = Loader(found, target)
        findings = [*coverage.binary_findings(binaries, requested)]
        if binaries or not whole:
            findings += coverage.missing_arch_findings(binaries, requested)
        elif requested:
            findings += [coverage.no_kernel_finding(found.uses_cuda)]
        findings += gpu.dead_kernel_findings(kernels, dead_kernels, lambda file: is_waived("dead-kernel", file))
        findings += gpu.unreadable_findings(found.modules)
        findings += _host_findings(found, loader, target, cuda, whole)
        findings += further(loader, findings) if further else ()
    findings = list(map(for_own_spec, findings)) if own_spec else findings
    findings = [waive(finding, waivers) for finding in dict.fromkeys(findings)] + unused_findings(findings, waivers)
    counted = [one for one in binaries if not is_waived("binary-misses-arch", one.file)]
    gpus, jit_gpus = coverage.supported_gpus(counted, requested)
    return Audit(
        findings=tuple(sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))),
        archs=gpu.arch_totals(found.modules, kernels),
        gpus=gpus,
        jit_gpus=jit_gpus,
        kernels=kernels,
        drivers=driver_needs(found.modules, gpus, jit_gpus, cuda),
    )


def _host_findings(
    found: Inventory, loader: Loader, target: Distro | None, cuda: str | None, whole: bool
) -> Iterator[Finding]:
    severity: Severity = "error" if whole else "warning"
    yield from contents.misplaced_findings(found, severity)
    if whole:
        yield from loader.reach_findings()
        yield from contents.export_findings(found)
    yield from loader.symbol_findings(whole)
    for binary in found.binaries:
        yield from contents.run_path_findings(binary, found, whole)
        yield from host.binary_findings(binary)
    if len({one.cpu for one in found.packages} - {None}) == 1:  # not for loose files, nor for several CPUs' packages
        yield from host.cpu_findings(found.binaries, found.cpu)
    yield from contents.link_findings(found, whole)
    yield from contents.mention_findings(found, whole)
    yield from contents.metadata_findings(found, severity)
    yield from runtimes.shared_kernel_findings(loader)
    yield from runtimes.device_link_findings(found)
    yield from runtimes.dlopen_findings(found)
    if target:
        yield from distro_findings(found, target, whole)
        yield from host.fortran_findings(found.binaries, target)
        yield from host.version_findings(found.binaries, target)
    if target or cuda or found.requires is not None:
        yield from host.runtime_findings(found.binaries, found.requires or (), cuda)

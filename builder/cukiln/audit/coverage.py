"""Work out which GPUs each binary runs on, and compare that with the requested archs."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from cukiln.audit.device import Module
from cukiln.common.findings import Finding
from cukiln.kit.arch import Arch
from cukiln.matrix.facts import capabilities

# CUB puts this kernel in every source file that includes it, only to learn the arch. It does no work.
_PROBE = re.compile(r"_ZN\w*3cub\w*11EmptyKernelI")
_OWN_ARCHS = "check that the project does not override the requested archs with its own"

_Form = tuple[Arch, str]  # an arch, and "sass" or "ptx"


class Coverage(NamedTuple):
    """The GPUs on which one binary's kernels work, as compute capabilities."""

    file: str
    forms: frozenset[_Form]
    sass: frozenset[int]
    any_form: frozenset[int]
    for_driver: bool  # all its code is in files or arrays that the program loads itself

    def missed(self, requested: Iterable[Arch]) -> list[Arch]:
        return [arch for arch in requested if arch.capability not in self.any_form]


def fits(form: _Form, gpu: int) -> bool:
    arch, code = form
    return gpu >= arch.capability if code == "ptx" and not arch.suffix else arch.runs_on(gpu)


def _coverage(modules: Sequence[Module], gpus: Collection[int]) -> Coverage | None:
    kernels: dict[str, dict[_Form, bool]] = defaultdict(dict)  # name -> form -> whether it is live
    for module in modules:
        form = Arch.of(module.arch), module.code
        if not module.readable:
            kernels[""][form] = True  # assume that it works
        for kernel in module.kernels:
            if not _PROBE.match(kernel.name):
                kernels[kernel.name][form] = kernels[kernel.name].get(form) or not kernel.dead
    runs: dict[str, set[int]] = {"sass": set(), "ptx": set()}
    for forms in {frozenset(forms.items()) for forms in kernels.values()}:
        for gpu in gpus:
            # The driver prefers SASS to PTX, and takes the nearest arch even if that kernel is dead.
            choices = [(code == "sass", arch, code, live) for (arch, code), live in forms if fits((arch, code), gpu)]
            if choices and (chosen := max(choices))[3]:
                runs[chosen[2]].add(gpu)
    if not kernels:
        return None
    present = frozenset(form for forms in kernels.values() for form in forms)
    for_driver = all(module.for_driver for module in modules if module.kernels)
    return Coverage(
        modules[0].file, present, frozenset(runs["sass"]), frozenset(runs["sass"] | runs["ptx"]), for_driver
    )


def coverages(modules: Sequence[Module], requested: Sequence[Arch]) -> list[Coverage]:
    """The coverage of each binary that has kernels.

    A directory's cubins and PTX files, often one per arch, count as one binary.
    """
    grouped = defaultdict(list)
    for module in modules:
        grouped[posixpath.dirname(module.file) if module.is_whole_file else module.file].append(module)
    gpus = {*capabilities(), *(arch.capability for arch in requested)}
    return [found for group in grouped.values() if (found := _coverage(group, gpus))]


def supported_gpus(binaries: Sequence[Coverage], requested: Sequence[Arch]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The GPUs that the package runs on from SASS, and the further ones that need PTX.

    A package runs where all its binaries do. Binaries that cover only some of the requested archs may be one library
    per GPU generation, so one of them is enough. If no archs were requested, the two kinds cannot be told apart, and
    any binary is enough.
    """
    partial = [one for one in binaries if not requested or 0 < len(one.missed(requested)) < len(requested)]
    needed = [[one] for one in binaries if one not in partial] + [partial] * bool(partial)
    if not needed:
        return (), ()
    works = set.intersection(*({gpu for one in group for gpu in one.any_form} for group in needed))
    sass = set.intersection(*({gpu for one in group for gpu in one.sass} for group in needed))
    return tuple(sorted(sass)), tuple(sorted(works - sass))


def _names(archs: Iterable[Arch]) -> str:
    return ", ".join(arch.name for arch in sorted(set(archs))) or "no arch"


def binary_findings(binaries: Sequence[Coverage], requested: Sequence[Arch]) -> Iterator[Finding]:
    """Report binaries that miss requested archs. A single binary is skipped: the package's findings cover it."""
    for one in binaries if len(binaries) > 1 else ():
        missed, has = one.missed(requested), _names(arch for arch, _ in one.forms)
        from_ptx = [arch for arch in requested if arch.has_sass and arch.capability in one.any_form - one.sass]
        if missed and len(missed) == len(requested):
            is_dead = any(fits(form, arch.capability) for form in one.forms for arch in missed)
            fix = (
                "add an arch that its kernels were written for"
                if is_dead
                else "remove the archs that its build target sets for itself"
            )
            yield Finding(
                kind="binary-misses-arch",
                severity="error",
                file=one.file,
                text=f"{one.file} has no kernel that works on {_names(missed)}; it has code for {has}",
                hint=f"{fix}, or leave it out of the install",
            )
        elif missed or (from_ptx and not one.for_driver):
            lacks = f"no kernel that works on {_names(missed)}" if missed else f"only PTX for {_names(from_ptx)}"
            yield Finding(
                kind="partial-arch",
                severity="warning",
                file=one.file,
                text=f"{one.file} has {lacks}; it has code for {has}",
                hint=f"this is fine if there is one library per GPU generation; otherwise {_OWN_ARCHS}",
            )


def missing_arch_findings(binaries: Sequence[Coverage], requested: Sequence[Arch]) -> Iterator[Finding]:
    forms = {form for one in binaries for form in one.forms}
    present = _names(arch for arch, code in forms if code == "sass")
    for request in dict.fromkeys(requested):
        suffixes = (request.suffix,) if request.suffix else ("", "a", "f")
        codes = {code for arch, code in forms if arch.capability == request.capability and arch.suffix in suffixes}
        wanted, hint = "sass" if request.has_sass else "ptx", _OWN_ARCHS
        works = any(request.capability in one.any_form for one in binaries)
        if wanted not in codes and not (works and all(one.for_driver for one in binaries)):
            only = f", only {codes.pop().upper()}" if codes else ""
            problem = f"has no {wanted.upper()}{only}; there is SASS for {present}"
        elif not works:
            problem = "none of its kernels can work"
            hint = f"replace {request.target} in `archs` with an arch that the kernels were written for"
        else:
            continue
        yield Finding(
            kind="missing-arch",
            severity="error",
            arch=request.name,
            file=binaries[0].file if binaries else None,
            text=f"{request.name} was requested but {problem}",
            hint=hint,
        )


def no_kernel_finding(uses_cuda: bool) -> Finding:
    if uses_cuda:
        return Finding(kind="no-kernels", severity="note", text="the packages have no kernels of their own")
    text = "the packages have no kernels, and none of their binaries calls CUDA"
    hint = "if the project has a switch for CUDA, turn it on under `options`, or in your own spec"
    return Finding(kind="no-kernels", severity="warning", text=text, hint=hint)

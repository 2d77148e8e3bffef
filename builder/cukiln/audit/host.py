"""Check host code: whether it will load on the target distro, and whether it contains the build machine's paths."""

import re
from collections.abc import Collection, Iterator, Sequence

from packaging.version import Version

from cukiln.common.findings import MAX_SOURCES, Finding, Severity, and_more
from cukiln.formats.binary import Binary
from cukiln.formats.limits import GIB
from cukiln.kit.cpu import Cpu
from cukiln.matrix.facts import Distro

NEAR_RELOCATION_LIMIT = 1.75 * GIB
_VERSION = re.compile(r"(GLIBC|GLIBCXX|CXXABI)_(\d+(?:\.\d+)+)")
_NAMED_VERSIONS = {"GLIBC_ABI_DT_RELR": "GLIBC_2.36"}
_RUNTIME = re.compile(r"libcudart\.so\.(\d+)")


def version_findings(binaries: Sequence[Binary], distro: Distro) -> Iterator[Finding]:
    shipped = {binary.soname for binary in binaries}
    for family, ceiling in {"GLIBC": distro.glibc, "GLIBCXX": distro.glibcxx, "CXXABI": distro.cxxabi}.items():
        needs = sorted(
            (Version(match[2]), binary.file)
            for binary in binaries
            for library, name in binary.versions
            if library not in shipped
            and (match := _VERSION.fullmatch(_NAMED_VERSIONS.get(name, name)))
            and match[1] == family
            and Version(match[2]) > Version(ceiling)
        )
        for file, newest in {file: version for version, file in needs}.items():
            glibc = family == "GLIBC"
            yield Finding(
                kind="glibc-too-new" if glibc else "libstdcxx-too-new",
                severity="error",
                file=file,
                text=f"{file} needs {family}_{newest}, but {distro.id} has {family}_{ceiling}",
                hint=f"build against {distro.id}'s {'glibc' if glibc else 'libstdc++'} or an older one",
            )


def fortran_findings(binaries: Sequence[Binary], distro: Distro) -> Iterator[Finding]:
    """Report binaries that need a newer libgfortran than the distro has.

    Its symbol versions are named after GCC releases, and a distro builds it with the same GCC as its libstdc++.
    """
    newest = max(gcc for gcc in range(8, distro.gcc + 20) if gcc == 8 or distro.has_libstdcxx_of(gcc))
    for binary in binaries if all(one.soname != "libgfortran.so.5" for one in binaries) else ():
        needs = (name.removeprefix("GFORTRAN_") for library, name in binary.versions if library == "libgfortran.so.5")
        if (needed := max((int(number) for number in needs if number.isdigit()), default=0)) > newest:
            yield Finding(
                kind="libgfortran-too-new",
                severity="error",
                file=binary.file,
                text=f"{binary.file} needs GFORTRAN_{needed}, but {distro.id} has the libgfortran of GCC {newest}",
                hint="lower options.gcc, or bundle libgfortran with options.carry",
            )


def runtime_findings(binaries: Sequence[Binary], requires: Collection[str], cuda: str | None) -> Iterator[Finding]:
    """Check the shared CUDA runtime that binaries need, where they are meant for a distro and do not ship it."""
    shipped = {binary.soname for binary in binaries}
    declared = any(re.search(r"cudart|^nvidia-cuda-runtime|^torch(?![\w.-])", name) for name in requires)
    users = [(name, binary.file) for binary in binaries for name in binary.needed if name not in shipped]
    for library, file in users:
        if not (match := _RUNTIME.match(library)):
            continue
        severity: Severity
        if cuda and match[1] != cuda.partition(".")[0]:
            severity, problem = "error", f"which does not belong to CUDA {cuda}"
        elif not declared:
            severity, problem = "warning", "which a stock distro lacks and no package here ships or requires"
        else:
            continue
        yield Finding(
            kind="cuda-runtime",
            severity=severity,
            file=file,
            text=f"{file} needs {library}, {problem}",
            hint="link the toolkit's own cudart statically, or require NVIDIA's cuda-cudart package",
        )


def cpu_findings(binaries: Sequence[Binary], cpu: Cpu) -> Iterator[Finding]:
    """A source often holds a library that was built for x86_64 alone, and installs it on any CPU."""
    for binary in binaries:
        if binary.cpu not in (None, cpu):
            yield Finding(
                kind="other-cpu",
                severity="warning",
                file=binary.file,
                text=f"{binary.file} is for {binary.cpu}, so it cannot load on {cpu}",
                hint="build it from its source, or leave it out under package.files",
            )


def binary_findings(binary: Binary) -> Iterator[Finding]:
    kinds: list[tuple[Sequence[str], Severity, str]] = [
        (binary.source_paths, "note", "compile with -ffile-prefix-map"),
        (binary.other_paths, "warning", "if it opens that path at run time, build it with the installed path instead"),
    ]
    for paths, severity, hint in kinds:
        if paths:
            yield Finding(
                kind="build-path",
                severity=severity,
                file=binary.file,
                count=len(paths),
                text=f"{binary.file} contains {paths[0]}{and_more(paths)}, a path of the build machine",
                hint=hint,
                sources=tuple(paths[:MAX_SOURCES]),
            )
    if binary.span > NEAR_RELOCATION_LIMIT:
        yield Finding(
            kind="relocation-limit",
            severity="warning",
            file=binary.file,
            text=f"{binary.file} spans {binary.span / GIB:.2f} GiB; linking fails at 2 GiB",
            hint="split the library, build fewer archs, or pass -Xfatbin=-compress-all",
        )

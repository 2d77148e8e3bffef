"""Load each installed library and program with the root's own dynamic loader, binding every symbol."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cukiln.audit.loader import Loader, undefined_finding
from cukiln.backends.installed.root import Root, last_line
from cukiln.common.findings import Finding, Severity
from cukiln.formats.binary import Binary
from cukiln.kit.driver import DRIVER_LIBRARY

# These variables make the loader print what `ldd -r` does, and run nothing.
_TRACE = ["env", "LD_TRACE_LOADED_OBJECTS=1", "LD_BIND_NOW=1", "LD_WARN=1"]
_NOT_FOUND = re.compile(r"(?m)^\t(\S+) => not found$")
_REFUSAL = re.compile(r"(?m)^.*(?:version `(.*)' not found|error while loading).*")
_UNDEFINED = re.compile(r"(?m)^(?:undefined symbol: |symbol )([^\s,]+).*\t\((.*)\)$")
# Link the toolkit's stubs under the sonames of the driver's libraries.
_LINK_STUBS = """mkdir -p stubs; for stub in /usr/local/cuda*/targets/*/lib/stubs/libcuda.so \
/usr/local/cuda*/targets/*/lib/stubs/libnvidia-ml.so; do
[ ! -e "$stub" ] || ln -sf "$stub" "stubs/${stub##*/}.1"; done"""


def needs_driver(loader: Loader) -> bool:
    return any(re.match(DRIVER_LIBRARY, name) for closure in loader.closures.values() for name in closure.outside)


def use_toolkit_stubs(root: Root) -> None:
    root.run(_LINK_STUBS, title="link the driver's stubs")
    root.put_first("LD_LIBRARY_PATH", f"{root.home}/stubs")


def load_findings(root: Root, loader: Loader, binaries: Sequence[Binary], has_gpu: bool = False) -> Iterator[Finding]:
    binaries = [binary for binary in binaries if binary.needed or not binary.is_program]
    commands = [[*_TRACE, loader.cpu.loader, _path(root, one)] for one in binaries]
    traces = root.run_each(commands, "bind the symbols of each binary")
    to_start = []
    for binary, trace in zip(binaries, traces, strict=True):
        findings = list(_trace_findings(root, loader, binary, trace.output))
        if trace.code and not findings:
            findings = [_failure(root, binary, "error", last_line(trace.output), "look at the package's file")]
        yield from findings
        is_whole = not (findings or _NOT_FOUND.search(trace.output) or _UNDEFINED.search(trace.output))
        if is_whole and loader.is_public(binary) and not re.search(r"[\s:]", _path(root, binary)):
            to_start.append(binary)
    starts = [["env", f"LD_PRELOAD={_path(root, one)}", "LD_BIND_NOW=1", *root.idle_program] for one in to_start]
    for library, started in zip(to_start, root.run_each(starts, "run each library's start-up code"), strict=True):
        if not started.code:
            continue
        why = f"its start-up code ends with status {started.code}: {last_line(started.output)}"
        if not has_gpu and any(one.uses_cuda for one in loader.closures[library.file].own.values()):
            yield _failure(root, library, "warning", f"without a GPU, {why}", "keep CUDA out of global constructors")
        else:
            yield _failure(root, library, "error", why, "look at its global constructors and destructors")


def _path(root: Root, binary: Binary) -> str:
    return f"{root.top}/{binary.file}"


def _trace_findings(root: Root, loader: Loader, binary: Binary, trace: str) -> Iterator[Finding]:
    closure = loader.closures[binary.file]
    missing = _NOT_FOUND.findall(trace)
    # No package may require the driver. The audit has already reported the packages' own libraries that the loader
    # cannot find.
    for name in dict.fromkeys(missing):
        if not re.match(DRIVER_LIBRARY, name) and name not in closure.out_of_reach:
            user = closure.outside.get(name, binary)
            yield Finding(
                kind="missing-library",
                severity="error",
                file=user.file,
                text=f"{user.file} needs {name}, which the loader does not find",
                hint="add the distro's package for that library to `options.requires`, or link it statically",
                sources=(name,),
            )
    if refusal := _REFUSAL.search(trace):
        failure = _failure(root, binary, "error", refusal[0], "build against the libraries that this distro has")
        yield replace(failure, sources=(refusal[1],) if refusal[1] else ())  # the symbol version that is missing
    # Any other binary is a plug-in, whose host program may define its symbols.
    elif not missing and binary in loader.entry_points:
        undefined = defaultdict(set)
        for symbol, where in _UNDEFINED.findall(trace):
            own = binary if where == _path(root, binary) else closure.by_name.get(posixpath.basename(where))
            undefined[own].add(symbol)
        for one, symbols in undefined.items():
            if one and (unexplained := loader.unexplained(one, symbols)):
                yield undefined_finding(one, unexplained, is_fatal=True)


def _failure(root: Root, binary: Binary, severity: Severity, why: str, hint: str) -> Finding:
    text = f"{binary.file} does not load: {why.replace(root.top, '')[-500:]}"
    return Finding(kind="load-failed", severity=severity, file=binary.file, text=text, hint=hint)

"""Demangle and shorten kernel symbols."""

import re
import subprocess
import sys
from collections.abc import Iterable

MAX_LENGTH = 1 << 16

# A short symbol can expand without bound, so the demangler runs in its own process, with limits.
_DEMANGLE = f"""
import resource, sys, pycxxfilt
resource.setrlimit(resource.RLIMIT_DATA, (1 << 28, 1 << 28))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for symbol in sys.stdin.read().split():
    try:
        name = pycxxfilt.itanium_demangle(symbol)
    except ValueError:
        name = symbol
    print(name if len(name) <= {MAX_LENGTH} else symbol, flush=True)
"""
_MANGLED = re.compile(r"(?:__nv_static_\w+?_)?(_Z[\w.$]+)", re.ASCII)
_PER_BUILD = re.compile(r"\b_INTERNAL_\w+::")  # nvcc's namespace for static names holds a hash of the path
_QUALIFIERS = re.compile(r"\b\w++::|\([\w:]++\)(?=-?\d)")  # namespaces, and the types of enumerators
_CUTLASS_ENTRY = re.compile(r"cutlass::\w+<(cutlass\w+)>")


def signatures(symbols: Iterable[str]) -> dict[str, str]:
    """Each symbol's C++ signature, which is the same in every build. What cannot be demangled stays as it is."""
    names = {symbol: symbol for symbol in symbols}
    if mangled := {symbol: match[1] for symbol in names if (match := _MANGLED.fullmatch(symbol))}:
        command = [sys.executable, "-P", "-c", _DEMANGLE]
        done = subprocess.run(command, input="\n".join(mangled.values()), capture_output=True, text=True, check=False)
        names.update(zip(mangled, _PER_BUILD.sub("", done.stdout).split("\n")[:-1], strict=False))
    return names


def short_name(signature: str) -> str:
    """A signature without its return type, parameters or argument namespaces.

    CUTLASS's kernels get their profiler names.
    """
    name, depth = signature.removeprefix("void "), 0
    for at in range(len(name) - 1, 0, -1) if name.endswith(")") else ():
        depth += (name[at] == ")") - (name[at] == "(")
        if not depth:
            name = name[:at]
            break
    if entry := _CUTLASS_ENTRY.fullmatch(name):
        return entry[1]
    function, bracket, arguments = name.replace("(anonymous namespace)::", "").partition("<")
    return function + bracket + _QUALIFIERS.sub("", arguments)

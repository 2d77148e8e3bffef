"""The sources of our checker, of upstream's profiler, and of the reference operations that the profiler uses."""

from __future__ import annotations

import re
from pathlib import Path
from pkgutil import get_data

from ...description import WORK
from ..steps import sha256, write_once
from . import glue, tree
from .tree import write_source
from .units import Unit

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_REGISTRATION = re.compile(r"\b\w+\s*<[^;{}]*>\s*\(manifest\);")
_ELEMENT = re.compile(r"\b(?:float|double|complex|half_t|[bt]float\d+_t|float_u?e\dm\d_t|u?int\d+b?_t)\b")
# For each stem of a reference file, the text that marks a kernel's source as needing it. All other reference files have
# plain GEMMs.
_SIGNS = {
    "conv2d": r"(?i)conv2d|TensorNHWC",
    "conv3d": r"(?i)conv3d|TensorNDHWC",
    "block_scaled": "BlockScaled",
    "blockwise": "Blockwise",
}
_SOURCE_OPERAND = re.compile(r"problem_\.beta\.data\(\),\s*gemm_desc\.C\.element,\s*gemm_desc\.C\.layout,\s*ptr_C,")

_CHECKER_FILES = ("main.cpp", "convolutions.h", "gemm.h", "matrices.h", "tensors.h", "trial.h", "triangles.h")
# Parts of the library's interface that came after 3.5. The checker is told which a release has.
_LATER_NAMES = (
    "BlockwiseGemmDescription",
    "GroupedGemmBlockwiseArguments",
    "GroupedGemmDescription",
    "generate_dequantized_AB",
    "initialize_with_arguments",
    "initialize_with_profiler_workspace",
)


def _elements(kernel: str) -> set[str]:
    found = set(_ELEMENT.findall(kernel))
    if "type_erased" in kernel:  # the element type is chosen at run time
        found |= {f"float_{name}_t" for name in ("e2m1", "e2m3", "e3m2", "e4m3", "e5m2")}
    return found


def needed_references(stem: str, text: str, kernels: list[str]) -> str:
    """A reference file's text, without the operations for element types that none of the kernels uses."""
    sign = next((sign for start, sign in _SIGNS.items() if stem.startswith(start)), "Gemm")
    kinds = {frozenset(_elements(kernel)) for kernel in kernels if re.search(sign, kernel)}

    def keep(call: re.Match[str]) -> str:
        return call[0] if any(kind.issuperset(_ELEMENT.findall(call[0])) for kind in kinds) else ""

    return _REGISTRATION.sub(keep, _COMMENT.sub("", text))


def reference_sources(units: list[Unit]) -> list[str]:
    """Write trimmed copies of upstream's references. In full they take hours to compile, and a cell needs few."""
    kernels = [text for unit in units for text in Path(unit.source).read_text(encoding="utf-8").split("#line 1 ")]
    sources, entry = [], glue.REFERENCE_ENTRY
    for file in sorted((tree.LIBRARY / "reference").glob("*.cu")):
        if file.stem != "initialize_reference_operations":
            text = needed_references(file.stem, file.read_text(encoding="utf-8"), kernels)
            text = re.sub(r'#include "(\w+_reference_operation\.h)"', r'#include "reference/\1"', text)
            if "(manifest)" in text:
                sources.append(write_source(file.stem, ".cu", text))
            else:
                entry += re.sub(r"#include .*", "", text)
    return [*sources, write_source("reference", ".cpp", entry)]


def profiler_sources() -> list[str]:
    sources = [write_source("zeroed_memory", ".cpp", glue.ZEROED_MEMORY)]
    for file in sorted((tree.PROFILER / "src").glob("*.c*")):
        text, changes = _SOURCE_OPERAND.subn(glue.SOURCE_OPERAND, file.read_text(encoding="utf-8"))
        sources.append(write_source(file.stem, file.suffix, text) if changes else str(file))
    return sources


def checker_source() -> str:
    """Write the checker's files, and return the path of the one to compile."""
    texts = {name: (get_data(__package__, f"checker/{name}") or b"").decode() for name in _CHECKER_FILES}
    interface = "".join(file.read_text(encoding="utf-8") for file in tree.INTERFACE.glob("*.h"))
    defines = "".join(f"#define HAS_{name}\n" for name in _LATER_NAMES if name in interface)
    texts["checker.cpp"] = defines + '#include "main.cpp"\n'
    directory = WORK / "units" / f"checker-{sha256(repr(sorted(texts.items())))[:10]}"
    for name, text in texts.items():
        write_once(directory / name, text)
    return str(directory / "checker.cpp")

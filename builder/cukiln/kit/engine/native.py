"""Take `native` out of a compiler's command. A package runs on other machines than the one that builds it."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..arch import Arch

# It selects no instructions, so an earlier -march, such as the distro's, holds.
_NEUTRAL = "-mtune=generic"
_FOR_CPU = re.compile(r"""(?<![^\s,"'])-m(arch|tune|cpu)=native\b""")
_PASSES_ON = re.compile(r"(-Xcompiler|--?compiler-options)(=|$)")
_FOR_GPU = ("-arch", "--gpu-architecture")
_NAMES_FILES = ("-optf", "--options-file")
_TAKES_ONE_ARCH = re.compile(r"--?(ptx|cubin|optix-ir|E|preprocess|MM?|generate(-nonsystem)?-dependencies)")


def _joined(words: Sequence[str], options: Sequence[str]) -> Iterator[str]:
    """The words, with each of these options joined to its value."""
    rest = iter(words)
    for word in rest:
        yield f"{word}={next(rest, '')}" if word in options else word


def _with_files(words: Sequence[str], depth: int = 4) -> Iterator[str]:
    """The words, with those of each response file in its place."""
    for word in _joined(words, _NAMES_FILES):
        option, _, value = word.partition("=")
        files = [word[1:]] if word.startswith("@") else value.split(",") if option in _NAMES_FILES else []
        try:
            inner = [one for file in files for one in shlex.split(Path(file).read_text(errors="surrogateescape"))]
        except (OSError, ValueError):  # the compiler will say what is wrong
            files = []
        yield from _with_files(inner, depth - 1) if files and depth else [word]


def _for_any_cpu(words: Sequence[str]) -> list[str]:
    changed = []
    for last, word in zip(["", *words], words):
        lead = _PASSES_ON.match(word)
        start = lead.end() if lead else 0
        if lead or _PASSES_ON.fullmatch(last) or _FOR_CPU.fullmatch(word):
            word = word[:start] + _FOR_CPU.sub(_NEUTRAL, word[start:])
        changed.append(word)
    return changed


def _for_archs(words: Sequence[str], archs: Sequence[Arch]) -> list[str]:
    from ..compiler.wrappers import gencode_flags

    joined, natives = list(_joined(words, _FOR_GPU)), {f"{option}=native" for option in _FOR_GPU}
    if not archs or natives.isdisjoint(joined):
        return list(words)
    is_for_one = any(map(_TAKES_ONE_ARCH.fullmatch, words))
    flags = [f"-arch={min(archs).name}"] if is_for_one else gencode_flags(archs)
    return [*flags, *(word for word in joined if word not in natives)]


def without_native(arguments: list[str], archs: Sequence[Arch], keep_cpu: bool) -> tuple[list[str], list[str]]:
    """The arguments to use, and what was replaced in them: "cpu" for -march=native, "gpu" for -arch=native."""
    words = list(_with_files(arguments))
    if not any("native" in word for word in words):
        return arguments, []
    for_cpu = words if keep_cpu else _for_any_cpu(words)
    for_both = _for_archs(for_cpu, archs)
    replaced = ["cpu"] * (for_cpu != words) + ["gpu"] * (for_both != for_cpu)
    return (for_both if replaced else arguments), replaced

"""Find the variable through which a project takes its GPU archs, and the syntax that it expects."""

import re
from collections.abc import Iterator, Mapping

MAX_TRIES = 8  # each try configures the project once

# Placeholders to try, by the variable's current value: first those for a list, then those for one arch.
_SPELLINGS = {
    r"-gencode|--generate-code|-arch[= ]": ("{gencode}",),
    r"^arch=compute_": ("arch=compute_{lowest_arch},code=sm_{lowest_arch}",),
    r"^sm_\d": ("{sm_archs%s}", "sm_{lowest_arch}"),
    r"^\d+\.\d": ("{dotted_archs%s}",),
    r"^\d\d": ("{archs%s}", "{lowest_arch}"),
}
_UNKNOWN = ("{archs%s}", "{dotted_archs%s}", "{lowest_arch}", "sm_{lowest_arch}")
_NOT_OF_GPUS = re.compile(r"(?i)cpu|host|hip|amd|rocm|sycl|osx|archive|search|x86|^(os|target|system)?_?arch$")


def candidates(variables: Mapping[str, str], separator: str) -> Iterator[tuple[str, str]]:
    """Yield (variable, placeholder) pairs to try, the likeliest first."""
    ranked: list[tuple[bool, bool, int, str, list[str]]] = []
    for name, value in variables.items():
        shown = next((spellings for pattern, spellings in _SPELLINGS.items() if re.search(pattern, value)), None)
        is_of_gpus = re.search(r"(?i)cuda|gpu|nv|gencode|(^|_)sm", name)
        if not shown and (_NOT_OF_GPUS.search(name) or not (is_of_gpus or "arch" in name.lower())):
            continue
        between = next(iter(re.findall(r"\w([ ,;])\w", value)), separator)
        spellings = shown or (("{gencode}", *_UNKNOWN) if re.search(r"(?i)gencode|flags", name) else _UNKNOWN)
        filled = [spelling.replace("%s", "" if between == ";" else f":{between}") for spelling in spellings]
        ranked.append((not shown, not is_of_gpus, len(ranked), name, filled))
    yield from [(name, spelling) for *_, name, filled in sorted(ranked) for spelling in filled][:MAX_TRIES]

"""Set a project's own options for a package: CUDA on, a shared library, and nothing that is not packaged."""

import re

from cukiln.kit.probe import Answer, Switch

_VERBS = {"build", "compile", "enable", "gen", "generate", "have", "include", "install", "use", "with"}
_NEGATIONS = {"disable", "no", "skip", "without"}
_FILLERS = {"support", "enable", "enabled", "backend"}
_LINKAGE = re.compile(r"(shared|static)( (libs?|library|libraries|linking))?")
# Words that may stand before CUDA in an option's name, and are not a project's name.
_KINDS = {"clang", "force", "shared", "static", "system", "test"}
_EXTRAS = re.compile(
    r"(unit)?test(s|ing|suite)?|examples?|samples?|demos?|tutorials?|bench(marks?)?|docs?|documentation|doxygen"
    r"|python3?|matlab|mex|octave|java|fortran|werror"
)
_WHEELS_OWN = re.compile(r"(?i)python|pybind|binding|shared|static")  # a wheel's back end has set these as it needs
_OTHER_BACKENDS = {"off", "none", "auto", "cpu", "hip", "rocm", "opencl", "sycl", "openmp", "serial"}


def _subject(name: str) -> tuple[list[str], bool]:
    """Split an option's name, such as FFT_DISABLE_TESTS, into its subject (["tests"]) and whether it is negated."""
    words = re.split(r"[_-]+", name.lower())
    verbs = [at for at, word in enumerate(words[:-1]) if word in _VERBS | _NEGATIONS]
    start = verbs[-1] + 1 if verbs else int(len(words) > 1 and words[0] not in _KINDS | {"cuda"})
    return [word for word in words[start:] if word not in _FILLERS], not _NEGATIONS.isdisjoint(words)


def turns_cuda_on(name: str) -> bool:
    return _subject(name) == (["cuda"], False)


def _wanted(name: str, switch: Switch, answer: Answer) -> str | None:
    if not switch.is_boolean:
        by_name = {choice.lower(): choice for choice in switch.choices}
        return None if _OTHER_BACKENDS.isdisjoint(by_name) else by_name.get("cuda")
    subject, is_negated = _subject(name)
    is_static = bool(answer.libraries) and not any(".so" in library for library in answer.libraries)
    if subject == ["cuda"] or (subject == ["gpu"] and not answer.compiles_cuda):
        wanted = True
    elif any(map(_EXTRAS.fullmatch, subject)) or subject[-2:] in (["as", "errors"], ["as", "error"]):
        wanted = False
    elif is_static and _LINKAGE.fullmatch(" ".join(subject)):
        wanted = subject[0] == "shared"
    else:
        return None
    return switch.choices[wanted != is_negated]


def changes(answer: Answer, *, for_wheel: bool = False) -> dict[str, str]:
    """Return the options whose defaults do not suit a package, with the values to set."""
    names = (name for name in sorted(answer.switches) if re.fullmatch(r"\w[\w-]*", name, re.ASCII))
    names = (name for name in names if not (for_wheel and _WHEELS_OWN.search(name)))
    wanted = {name: _wanted(name, answer.switches[name], answer) for name in names}
    return {name: value for name, value in wanted.items() if value and value != answer.switches[name].value}

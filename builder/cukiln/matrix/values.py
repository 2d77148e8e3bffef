"""The kinds of scalar in a matrix. Any that can reach a file name, a macro or a command is strictly validated."""

import datetime
import re
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta
from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from cukiln.kit.arch import Arch
from cukiln.kit.cpu import find_cpu
from cukiln.matrix.convert import Parse, Split
from cukiln.matrix.facts import dependency_name, find_distro, find_toolkit


def doc(text: str) -> Meta:
    return Meta(description=text)


@dataclass(frozen=True)
class Shape:
    """Text that matches a pattern.

    The pattern also goes into the JSON Schema, so it must mean the same in JavaScript.
    """

    pattern: str
    rule: str
    lower: bool

    def __call__(self, text: str) -> str:
        text = text.lower() if self.lower else text
        if not re.fullmatch(self.pattern, text, re.ASCII):
            raise ValueError(f"{text!r} is not allowed; {self.rule}")
        return text


def shaped(pattern: str, rule: str, lower: bool = False) -> Parse:
    return Parse(Shape(pattern, rule, lower))


def _pinned_requirement(text: str) -> str:
    requirement = Requirement(text)
    pins = [specifier.version for specifier in requirement.specifier if specifier.operator == "=="]
    if len(pins) != 1 or "*" in pins[0]:
        raise ValueError(f"{text!r} must name one version, like {requirement.name}==1.2.3")
    return f"{requirement.name}=={pins[0]}"


def _cuda_match(text: str) -> str:
    """A release such as `12.9`, or a version specifier; `13` means `==13.*`."""
    if re.fullmatch(r"\d+(\.[*x])?", text):
        return f"=={text.partition('.')[0]}.*"
    return find_toolkit(text).version if text[:1].isalnum() else _specifier(text)


def _release(text: str) -> str:
    """`3.12` for py3.12 or cp312, and `2.11` for torch2.11."""
    return re.sub(r"^(python|py|torch|v) ?", "", re.sub(r"^(?:cp|py)3(\d\d?t?)$", r"3.\1", text.lower()))


def python_release(text: str) -> str:
    if not re.fullmatch(r"3\.(9|[1-9]\d|(1[3-9]|[2-9]\d)t)", version := _release(text), re.ASCII):
        raise ValueError(f"{text!r} is not a CPython release from 3.9 on; write it like 3.12, or 3.14t for no GIL")
    return version


def torch_release(text: str) -> str:
    if not re.fullmatch(r"[2-9](\.(0|[1-9]\d?)){1,2}", version := _release(text), re.ASCII):
        raise ValueError(f"{text!r} is not a torch release from 2.0 on; write it like 2.11 or 2.11.0")
    return version


def _requirement(text: str) -> str:
    if Requirement(text).url:
        raise ValueError("a URL cannot be pinned; name a release")
    return text


def _specifier(text: str) -> str:
    try:
        return str(SpecifierSet(">=0" if text == "*" else text))
    except InvalidSpecifier:
        raise ValueError(f'{text!r} is not a version specifier; write it like "<13" or ">=12.8,<13"') from None


def _distro_match(text: str) -> str:
    return text.lower() if re.search(r"[*?\[]", text) else find_distro(text).id


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError(f"{name!r} is not allowed; use letters, digits and _")
    if re.fullmatch(r"PATH|CC|CXX|NVCC|DESTDIR|SOURCE_DATE_EPOCH|(KIT|CUKILN)_.*", name):
        raise ValueError(f"the build sets {name} itself; remove it")
    return name


def _gcc(text: str) -> int:
    if not re.fullmatch(r"[1-9]\d?", text, re.ASCII):
        raise ValueError(f"{text!r} is not allowed; give a major version, like 13")
    return int(text)


def _date(text: str) -> datetime.date:
    try:
        date = datetime.datetime.strptime(text, "%Y-%m-%d").date()
    except ValueError:
        raise ValueError(f"{text!r} is not a date; write it like 2026-01-31") from None
    if not 1997 <= date.year < 2100:  # rpm accepts no earlier dates, and its time stamps overflow in 2106
        raise ValueError(f"{text} is not between 1997 and 2099")
    return date


Date = Annotated[datetime.date, Parse(_date)]
Sonames = Annotated[tuple[Annotated[str, shaped(r"\w[\w.+-]*\.so(\.\w+)*", "write it like libx.so.1")], ...], Split()]
Name = Annotated[str, shaped(r"[A-Za-z0-9][\w.+-]{0,63}", "use up to 64 letters, digits and . _ + -")]
VersionText = Annotated[str, shaped(r"\d[A-Za-z0-9.+~]{0,63}", "start with a digit; use letters, digits and . + ~")]
SetName = Annotated[str, shaped(r"[a-z0-9][\w.-]{0,31}", "use up to 32 letters, digits and . _ -", lower=True)]
OneLine = Annotated[str, shaped(r"[^\n]+", "write one line of text")]
Url = Annotated[str, shaped(r"(https?|file)://[!-~]+", "give an http(s):// or file:// URL with no spaces")]
GitUrl = Annotated[str, shaped(r"((https?|ssh|git|file)://|\w+@|[./])[^\n]*", "give a git URL, or a path from ./")]
Sha256 = Annotated[str, shaped(r"[0-9a-f]{64}", "give the 64 hex digits that sha256sum prints", lower=True)]
Commit = Annotated[str, shaped(r"[0-9a-f]{40}|[0-9a-f]{64}", "give the full commit hash", lower=True)]
Tag = Annotated[str, shaped(r"(?!.*\.\.)\w[\w.+/@-]*", "give the name of a tag or a branch")]
Gcc = Annotated[int, Parse(_gcc)]
Inside = Annotated[
    str,
    shaped(
        r"(?!(.*/)?\.\.?(/|$))(?!\.kit/?$)[\w.+@ -]+(/[\w.+@ -]+)*/?", "give a relative path, without . or .. in it"
    ),
]
ContentName = Annotated[str, shaped(r"\w[\w.+-]*", "give the name that the project declares, like fmt")]
WebUrl = Annotated[str, shaped(r"(?!.*(\.|%2[eE]){2})https?://[!-~]+", "give an http(s):// URL with no spaces or ..")]
PypiPin = Annotated[str, Parse(_pinned_requirement)]
Filters = Annotated[tuple[Annotated[str, shaped(r"[\w*]+", "use letters, digits, _ and *")], ...], Split()]
Flags = Annotated[
    tuple[Annotated[str, shaped(r"[\w=,.:+/-]+", "use letters, digits and = , . : + / _ -")], ...], Split(r"\s+")
]
Subdirectory = Annotated[str, shaped(r"(?!.*\.\.)[\w.][\w.+/-]*", "give a path inside the source, without ..")]
CMakeName = Annotated[str, shaped(r"\w[\w.+-]*(:[A-Z]+)?", "give a CMake variable's name, without -D")]
Setting = Annotated[str, shaped(r"[^\n]*", "write one line of text")]
Targets = Annotated[tuple[Annotated[str, shaped(r"\w[\w.+/-]*", "give a target's name")], ...], Split()]
MakeName = Annotated[str, shaped(r"\w[\w.-]*", "give a Make variable's name")]
MesonName = Annotated[str, shaped(r"\w[\w.:-]*", "give a Meson option's name, without -D")]
Variable = Annotated[str, Parse(_variable)]
Globs = Annotated[
    tuple[Annotated[str, shaped(r"(?!.*\.\.)[^/\n][^\n]*", "give a glob inside the source, without ..")], ...], Split()
]
_RELATION = r"[A-Za-z0-9]([\w.+-]|\{cuda\})*( *([<>]?=|[<>]) *\d[\w.+~:-]*)?"
Relations = tuple[Annotated[str, shaped(_RELATION, "write a package's name, or like python3 >= 3.9")], ...]
Requires = dict[Literal["all", "rpm", "deb", "wheel"], Relations]
Dependencies = Annotated[tuple[Annotated[str, Parse(dependency_name)], ...], Split()]
CondaSpec = Annotated[str, shaped(r"\w[\w.+-]*([<>=!]=?[\w.*]+(,[<>=!]=?[\w.*]+)*)?", "write name or name=version")]
DistroPackage = Annotated[str, shaped(r"\w([\w.+-]|\{cuda\})*", "give a package's name; {cuda} stands for 12-9")]

CudaList = Annotated[tuple[Annotated[str, Parse(lambda text: find_toolkit(text).version)], ...], Split()]
CpuList = Annotated[tuple[Annotated[str, Parse(lambda text: find_cpu(text).name)], ...], Split()]
PythonList = Annotated[tuple[Annotated[str, Parse(python_release)], ...], Split()]
TorchList = Annotated[tuple[Annotated[str, Parse(torch_release)], ...], Split()]
Requirements = tuple[Annotated[str, Parse(_requirement)], ...]
ArchList = Annotated[tuple[Annotated[Arch, Parse(Arch.of)], ...], Split()]
_BETWEEN_DISTROS = Split(r"\s*[;,]\s*|(?<=[\d*])\s+")  # "fedora 43" is one name
DistroList = Annotated[tuple[Annotated[str, Parse(lambda text: find_distro(text).id)], ...], _BETWEEN_DISTROS]

CudaMatches = Annotated[tuple[Annotated[str, Parse(_cuda_match)], ...], Split(r"(?<=\d)[;,\s]+(?=\d)")]
ReleaseMatches = Annotated[
    tuple[Annotated[str, Parse(lambda text: _release(text) if text[:1].isalnum() else _specifier(text))], ...],
    Split(r"(?<=\d)[;,\s]+(?=\d)"),
]
SetMatches = Annotated[tuple[Annotated[str, Parse(str.lower)], ...], Split()]
DistroMatches = Annotated[tuple[Annotated[str, Parse(_distro_match)], ...], _BETWEEN_DISTROS]

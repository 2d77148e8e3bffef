"""The keys that shape RPMs and debs: relations to other packages, rules for files, subpackages and the prefix."""

import re
from typing import Annotated, Literal

from msgspec import Struct

from cukiln.matrix.convert import DefaultKey, Parse, Split
from cukiln.matrix.values import OneLine, doc, shaped

BUILT_IN = ("runtime", "devel", "static", "reference", "profiler", "checker")  # the components that recipes fill

_NAME = r"[A-Za-z0-9]([\w.+-]|\{cuda\})*(\([\w.+:-]*\))*"
_VERSION = r"(\{version\}|(\d+:)?\d[\w.+~-]*)"
_SEGMENT = r"(?!\.\.?(/|$))[^/\n]+"
_PATH = rf"/?{_SEGMENT}(/{_SEGMENT})*/?"


def _epoch(text: str) -> int:
    if not re.fullmatch(r"\d{1,9}", text, re.ASCII):
        raise ValueError(f"{text!r} is not allowed; give a whole number, like 1")
    return int(text)


def _mode(text: str) -> int:
    if not re.fullmatch(r"(0o?)?[0-7]{3,4}", text, re.ASCII):
        raise ValueError(f"{text!r} is not allowed; write it in octal, like 0640")
    return int(text, 8)


def _component(text: str) -> str:
    name = text.lower().removeprefix("-")
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name) or len(name) > 32:
        raise ValueError(f"{text!r} is not allowed; give the end of the package's name, like tools")
    if name in ("debuginfo", "debugsource", "dbg", "dbgsym"):
        raise ValueError(f"-{name} is for debug information, which options.debuginfo builds; choose another name")
    return {"dev": "devel", "main": "runtime"}.get(name, name)


def _prefix(text: str) -> str:
    prefix = text.rstrip("/")
    part = r"(?:[\w+-]|\{(?:name|cuda|arch_set)\})(?:[\w.+-]|\{(?:name|cuda|arch_set)\})*"
    if prefix != "/usr" and not re.fullmatch(rf"/(opt|usr/(local|lib|lib64|libexec))(/{part})+", prefix, re.ASCII):
        raise ValueError(
            f"{text!r} is not allowed; give a directory under /opt, /usr/local or /usr/lib, like /opt/{{name}}. "
            "It may hold {name}, {cuda} and {arch_set}"
        )
    if re.match(r"/opt/(tools|compilers|engine)(/|$)|/usr/local/cuda(-[^/]*)?(/|$)", prefix):
        raise ValueError(f"{prefix} belongs to the toolchain; choose another directory")
    return prefix


Epoch = Annotated[int, Parse(_epoch)]
Component = Annotated[str, Parse(_component)]
Prefix = Annotated[str, Parse(_prefix)]
Format = Literal["all", "rpm", "deb"]
_Relation = Annotated[
    str, shaped(rf"{_NAME}( *([<>]?=|[<>]) *{_VERSION})?", "write a package's name, or like zfp < 1.0")
]
_Provided = Annotated[str, shaped(rf"{_NAME}( *= *{_VERSION})?", "write a name, or like zfp = {version}")]
Relations = Annotated[dict[Format, tuple[_Relation, ...]], DefaultKey("all")]
Provides = Annotated[dict[Format, tuple[_Provided, ...]], DefaultKey("all")]
PackagePath = Annotated[str, shaped(_PATH, "give a path under the prefix, or an absolute one, without . or .. in it")]
Carried = Annotated[
    tuple[Annotated[str, shaped(r"lib[\w.+*?-]+", "give a library's name, like libfmt or libfmt.so.11")], ...], Split()
]


class FileRule(Struct, frozen=True, omit_defaults=True):
    """An entry of `package.files`. The kit applies them in order, in kit/packaging/rules.py."""

    match: Annotated[tuple[PackagePath, ...], doc("Globs of installed files or directories, like bin/*")]
    exclude: Annotated[bool, doc("Leave them out")] = False
    move: Annotated[PackagePath | None, doc("Their new path or, if it ends in /, their new directory")] = None
    mode: Annotated[int | None, Parse(_mode), doc("Their permissions in octal, like 0640")] = None
    mark: Annotated[Literal["doc", "config"] | None, doc("Mark them as documentation or configuration")] = None
    package: Annotated[Component | None, doc("The subpackage that gets them, like tools")] = None
    optional: Annotated[bool, doc("It is no error if nothing matches")] = False

    def __post_init__(self) -> None:
        changes = self.move or self.mode is not None or self.mark or self.package
        if not self.match:
            raise ValueError("`match` is empty; give at least one glob")
        if not (self.exclude or changes):
            raise ValueError("say what to do with the files: exclude, move, mode, mark or package")
        if self.exclude and changes:
            raise ValueError("an excluded file takes no move, mode, mark or package; remove one or the other")


class Subpackage(Struct, frozen=True):
    summary: Annotated[OneLine | None, doc("A one-line summary of the subpackage")] = None
    requires: Annotated[Relations | None, doc("Extra requirements of the subpackage")] = None
    provides: Annotated[Provides | None, doc("Other names that it provides")] = None
    conflicts: Annotated[Relations | None, doc("Packages that cannot be installed beside it")] = None
    obsoletes: Annotated[Relations | None, doc("Packages that it replaces")] = None

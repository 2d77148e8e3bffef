"""Read a packager's own spec without running it: its main tags and its further files.

This parses the text, because rpm would run the spec's macros. So both branches of an %if count.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cukiln.errors import InputError
from cukiln.matrix.model import Matrix
from cukiln.matrix.providers import providers

MAX_BYTES = 1 << 20
_MACRO = re.compile(r"%\{(\??)(\w+)\}|%(\??)(\w+)")
_DEFAULT = re.compile(r"%\{!\?(\w+):\s*%(?:global|define)\s+\1\s+(.*)\}")
# The conda packages that a build only runs.
BUILD_TOOLS = {one.conda for one in providers() if one.is_tool} - {one.conda for one in providers() if not one.is_tool}


class _Tag(NamedTuple):
    name: str  # in lower case
    value: str
    is_conditional: bool
    line: int


def read_spec(matrix: Matrix) -> str:
    path = matrix.locate(str(matrix.package.spec))
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise InputError(f"{matrix.path}: package.spec: {path} is not a file of at most {MAX_BYTES >> 20} MiB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text") from None


def _tags(text: str, macros: dict[str, str]) -> Iterator[_Tag]:
    """The tags ahead of the scripts, with the spec's plain macros expanded. Any other macro stays as it is."""

    given = set(macros)

    def expand(value: str) -> str:
        return _MACRO.sub(lambda use: macros.get(use[2] or use[4], "" if use[1] or use[3] else use[0]), value)

    depth = 0
    for number, line in enumerate(map(str.strip, re.split(r"(?m)^%(?:prep|changelog)\b", text)[0].split("\n")), 1):
        depth += bool(re.match(r"%if(n?arch|n?os)?\b", line)) - line.startswith("%endif")
        if match := re.fullmatch(r"%(?:global|define)\s+(\w+)\s+(.*)", line):
            macros[match[1]] = macros[match[1]] if match[1] in given else expand(match[2])
        elif match := _DEFAULT.fullmatch(line):
            macros.setdefault(match[1], expand(match[2].strip()))
        elif match := re.fullmatch(r"(\w+)\s*:\s*(.+)", line):
            tag = _Tag(match[1].lower(), expand(match[2]), depth > 0, number)
            if tag.name in ("name", "version", "release", "url"):
                macros.setdefault(tag.name, tag.value)
            yield tag


def main_tags(text: str) -> dict[str, str]:
    """The first value of each tag, by the tag's name in lower case."""
    return {tag.name: tag.value for tag in reversed(list(_tags(text, {})))}


def source_numbers(text: str) -> dict[int, int]:
    """The number of the Source tag on each line.

    An unnumbered one follows the last; each branch of an %if starts again.
    """
    numbers, last = {}, -1
    for tag in _tags(text, {}):
        if source := re.fullmatch(r"source(\d{0,9})", tag.name):
            numbers[tag.line] = int(source[1]) if source[1] else last + 1
            last = last if tag.is_conditional and not numbers[tag.line] else numbers[tag.line]
    return numbers


def further_files(matrix: Matrix) -> dict[str, Path]:
    """The files beside the spec: its sources after the first, and the patches that the matrix does not list."""
    if not matrix.package.spec:
        return {}
    spec, listed = Path(matrix.package.spec), {Path(name).name for name in matrix.package.patches}
    found = {}
    text, defines = read_spec(matrix), {tuple((cell.options.rpm_define or {}).items()) for cell in matrix.cells}
    numbers = source_numbers(text)
    for tag in (tag for macros in sorted(defines) for tag in _tags(text, dict(macros))):
        name = tag.value.rpartition("/")[2]  # as rpm has it, also for a URL
        if not (numbers.get(tag.line) or re.fullmatch(r"patch\d*", tag.name)) or name in listed or "{{" in name:
            continue
        if (path := matrix.locate(spec.with_name(name) if name.strip(".") else spec.parent)).is_file():
            found[str(spec.with_name(name))] = path
        elif not tag.is_conditional:
            hint = (
                "cukiln does not download a spec's sources: put the file there"
                if "://" in tag.value
                else "put it there"
            )
            raise InputError(
                f"{matrix.locate(spec)}: line {tag.line}: {tag.name.capitalize()}: no file {name} is in the "
                "spec's directory",
                "in its name, use only macros that the spec or options.rpm_define defines" if "%" in name else hint,
            )
    return found


def plain_requirements(text: str) -> list[str]:
    """The BuildRequires that are under no %if and contain no macro.

    In a spec that rpm has expanded, that is all of them.
    """
    tags = (tag for tag in _tags(text, {}) if tag.name == "buildrequires" and not tag.is_conditional)
    return [tag.value for tag in tags if "%" not in tag.value]

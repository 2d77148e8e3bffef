"""A packager's own spec as a template."""

import re

from cukiln.errors import InputError
from cukiln.matrix.model import Matrix
from cukiln.toolchain.spec_text import read_spec

_SETUP = re.compile(r"(?m)^([ \t]*%(?:auto)?setup)((?:[ \t].*)?)$")
_NAME_OPTION = re.compile(r"(\s-[qvDTN]*n)\s*((?:%\{[^}]*\}|%\([^)]*\)|[^\s/])+)")


def own_spec(matrix: Matrix) -> str:
    """The text of `package.spec`, with its first source replaced by the matrix's."""
    path = matrix.locate(str(matrix.package.spec))
    text = read_spec(matrix)
    if odd := [name for name in matrix.package.patches if not re.fullmatch(r"(.*/)?\w[\w.+-]*\.(patch|diff)", name)]:
        raise InputError(
            f"{matrix.path}: beside your own spec a patch keeps its name, and {odd[0]!r} cannot",
            "name it with letters, digits and . _ + -, ending in .patch or .diff",
        )
    variants = {(cell.cuda, cell.arch_set) for cell in matrix.cells}
    if len(variants) > 1 and not re.search(r"(?im)^\s*(name|release)\s*:.*(\{\{|%)", _without_dist(text)):
        raise InputError(
            f"{path}: {len(variants)} variants would get the same name and release",
            "add %{cuda_variant} to the Name or Release line",
        )
    # The shell's ${#x} and lib{%{name},x}, and rpm's %{#}, would open a Jinja comment or statement.
    text = re.sub(r"(?<=[$%])\{[#%]|\{%(?=[{?_])", lambda match: f"{{{{ '{match[0]}' }}}}", text)
    # EL's rpm takes %patch1, and the one that makes the source package does not. All take %patch -P 1.
    text = re.sub(r"(?m)^([ \t]*%patch)(\d+)\b", r"\1 -P \2", text)
    source = matrix.package.source
    if source.git or (source.path and matrix.locate(source.path).is_dir()):
        text = _set_up_in_source(text)
    return re.sub(r"(?im)^(\s*source0*\s*:[ \t]*)(?!.*\{\{).*", r"\1{{ source }}", text)


def _set_up_in_source(text: str) -> str:
    """A directory or a git commit unpacks into `source`, whatever the archive that the spec was written for holds."""
    lines = list(_SETUP.finditer(text))
    if not lines or re.search(r"\s-[qvDTN]*c", lines[0][2]):  # the spec makes a directory of its own
        return text

    def top(line: re.Match[str]) -> str | None:
        return name[2] if (name := _NAME_OPTION.search(line[2])) else None

    def renamed(line: re.Match[str]) -> str:
        if top(line) != top(lines[0]):  # it is for another source
            return line[0]
        return line[1] + (_NAME_OPTION.sub(r"\1 source", line[2]) if top(line) else f" -n source{line[2]}")

    return _SETUP.sub(renamed, text)


def _without_dist(text: str) -> str:
    """Less the macros that are the same for every variant of a distro."""
    return re.sub(r"%\{?\??(dist|autorelease)\}?", "", text)

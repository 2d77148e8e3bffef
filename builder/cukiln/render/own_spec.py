"""A packager's own spec as a template."""

import re

from cukiln.errors import InputError
from cukiln.matrix.model import Matrix
from cukiln.render.rpm_macros import with_dist_script
from cukiln.toolchain.spec_text import read_spec, source_numbers

_SETUP = re.compile(r"(?m)^([ \t]*%(?:auto)?setup)((?:[ \t].*)?)$")
_NAME_OPTION = re.compile(r"(\s-[qvDTN]*n)\s*((?:%\{[^}]*\}|%\([^)]*\)|[^\s/])+)")


def own_spec(matrix: Matrix) -> str:
    """`package.spec` as a template, with the matrix's source and definitions. Line numbers do not change."""
    path = matrix.locate(str(matrix.package.spec))
    text = read_spec(matrix)
    if odd := [name for name in matrix.package.patches if not re.fullmatch(r"(.*/)?\w[\w.+-]*\.(patch|diff)", name)]:
        raise InputError(
            f"{matrix.path}: with your own spec, patches keep their file names, and rpm cannot take {odd[0]!r}",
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
    # EL's rpm accepts %patch1, but the rpm that makes the source package does not. All accept %patch -P 1.
    text = re.sub(r"(?m)^([ \t]*%patch)(\d+)\b", r"\1 -P \2", text)
    source = matrix.package.source
    if source.git or (source.path and matrix.locate(source.path).is_dir()):
        text = _set_up_in_source(text)
    for name in sorted({name for cell in matrix.cells for name in cell.options.rpm_define or {}}):
        unused = f'{{{{ "kit_replaced_" if "{name}" in (cell.options.rpm_define or {{}}) else "" }}}}'
        text = re.sub(rf"(?m)^([ \t]*%(?:global|define)[ \t]+)(?={name}[ \t])", rf"\1{unused}", text)
    return _with_sources_numbered(with_dist_script(text))


def _with_sources_numbered(text: str) -> str:
    """Put the matrix's source first, and number every Source. rpm would otherwise count on from cukiln's own files."""
    lines = text.split("\n")
    for line, number in source_numbers(text).items():
        if tag := re.fullmatch(r"(?is)(\s*source)\d*(\s*:[ \t]*)(.*)", lines[line - 1]):
            value = tag[3] if number or "{{" in tag[3] else "{{ source }}"
            lines[line - 1] = f"{tag[1]}{number}{tag[2]}{value}"
    return "\n".join(lines)


def _set_up_in_source(text: str) -> str:
    """Point %setup at `source`, which is where a directory or a git commit unpacks, whatever the spec expects."""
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
    """Remove the macros that are the same for every variant of a distro."""
    return re.sub(r"%\{?\??(dist|autorelease)\}?", "", text)

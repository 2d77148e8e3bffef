"""Expand the axes into cells, apply exclude, include and overrides, and refuse what cannot be built."""

from fnmatch import fnmatchcase
from itertools import product
from math import prod

import msgspec
from packaging.specifiers import SpecifierSet

from cukiln.common.downloads import public_url
from cukiln.kit.arch import Arch
from cukiln.matrix.convert import INVALID, Converter, Place, suggest
from cukiln.matrix.facts import Distro, find_distro
from cukiln.matrix.model import Cell, MatrixFile, Options, Selector
from cukiln.matrix.sections.wheels import Wheels
from cukiln.matrix.support import able_backends, arch_refusal, cpu_refusal, refusal
from cukiln.matrix.wheel_names import check_names

MAX_CELLS = 10_000
MAX_SELECTORS = 500

_RELEASE_AXES = ("cuda", "python", "torch")
_KEYS = {"cpu": "cpus"}  # an axis's key in the matrix, where a selector spells it differently

Key = tuple[str, ...]  # one value per axis, in order; "" for an axis that the matrix lacks
Axes = dict[str, list[str]]


def expand(file: MatrixFile, problems: Converter) -> tuple[Cell, ...]:
    axes = {"cuda": list(file.cuda), "archs": list(file.archs), "distro": list(file.distros)}
    axes |= {"python": list(file.python) or [""], "torch": list(file.torch) or [""], "cpu": list(file.cpus) or [""]}
    _check_axes(file, problems)
    if len(file.exclude) + len(file.include) + len(file.overrides) > MAX_SELECTORS:
        problems.report((), f"more than the limit of {MAX_SELECTORS} exclude, include and overrides entries")
        return ()

    def keys_of(chosen: Axes) -> list[Key]:
        if (count := prod(map(len, chosen.values()))) > MAX_CELLS:
            problems.report((), f"{count:,} cells are more than the limit of {MAX_CELLS:,}; split the matrix")
            problems.raise_problems()
        return list(product(*chosen.values()))

    options = dict.fromkeys(keys_of(axes), file.options)
    # Selectors may also name values that only an `include` entry adds.
    known = {axis: list(values) for axis, values in axes.items()}
    for entry in file.include:
        known["distro"] += [name for name in entry.distro if not _is_glob(name)]
        known["cpu"] += entry.cpu if file.cpus else ()
        for axis in filter(lambda axis: getattr(file, axis), _RELEASE_AXES):
            known[axis] += [release for release in getattr(entry, axis) if release[:1].isdigit()]
    own = _own_distros(file, known["distro"], problems)
    for index, selector in enumerate(file.exclude):
        for key in keys_of(_match(selector, axes, axes, ("exclude", index), problems)):
            options.pop(key, None)
    for index, entry in enumerate(file.include):
        for key in keys_of(_match(entry, known, axes, ("include", index), problems)):
            options[key] = _merge(options.get(key, file.options), entry.options)
        if len(options) > MAX_CELLS:
            problems.report(("include", index), f"more than the limit of {MAX_CELLS:,} cells; split the matrix")
            return ()
    for index, entry in enumerate(file.overrides):
        chosen = keys_of(_match(entry, known, known, ("overrides", index), problems))
        if chosen and not options.keys() & chosen:
            problems.report(("overrides", index), "overrides: every cell that this matches is excluded; remove it")
        options.update({key: _merge(options[key], entry.options) for key in chosen if key in options})
    if not options and all(axes.values()):
        problems.report(("exclude",), "exclude: no cell is left; remove an entry")
    wheels = _public_wheels(file, problems)
    archs = {name: tuple(sorted(listed)) for name, listed in file.archs.items()}
    dependencies = () if problems.has_problem_in(("package",)) or file.package is INVALID else file.package.dependencies
    static = tuple(name for name in dependencies if name.endswith("-static"))
    cells = tuple(
        Cell(
            cuda,
            name,
            distro,
            archs[name],
            value,
            own.get(distro),
            python or None,
            torch or None,
            wheels,
            cpu or None,
            static,
        )
        for (cuda, name, distro, python, torch, cpu), value in options.items()
    )
    _check_cells(file, cells, problems)
    if wheels and not any(problems.has_problem_in((key,)) for key in ("package", "python", "torch")):
        check_names(file, cells, problems)
    return cells


def _public_wheels(file: MatrixFile, problems: Converter) -> Wheels | None:
    """The `wheels` section without logins. Cells end up in rendered files, which must contain no secret."""
    if not file.python or problems.has_problem_in(("wheels",)):
        return None
    index = file.wheels.torch_index
    return msgspec.structs.replace(file.wheels, torch_index=index and public_url(index))


def _is_glob(pattern: str) -> bool:
    return bool(set(pattern) & set("*?["))


def _own_distros(file: MatrixFile, used: list[str], problems: Converter) -> dict[str, Distro]:
    own = {name: entry.derive(name) for name, entry in file.own_distros.items()}
    for name, distro in own.items():
        if distro.compat_gcc and not (distro.compat_package and distro.compat_cxx):
            problems.report(("own_distros", name), f"own_distros.{name}: add compat_package and compat_cxx")
    for name in used:
        if name not in own and name != find_distro(name).known_id and not problems.has_problem_in(("own_distros",)):
            place = ("distros", file.distros.index(name)) if name in file.distros else ("include",)
            problems.report(place, f"{place[0]}: {name} is not a known distro; describe it under own_distros")
    return own


def _merge(base: Options, more: Options) -> Options:
    changes = {key: value for key, value in msgspec.structs.asdict(more).items() if value is not None}
    for key in ("cmake", "make", "meson", "config_settings", "env", "rpm_define"):
        if earlier := getattr(base, key):
            changes[key] = earlier | (getattr(more, key) or {})
    for own, other in (("rpm_with", "rpm_without"), ("rpm_without", "rpm_with")):  # the later entry decides a switch
        if earlier := getattr(base, own):
            kept = [name for name in earlier if name not in (getattr(more, other) or ())]
            changes[own] = tuple(dict.fromkeys([*kept, *(getattr(more, own) or ())]))
    return msgspec.structs.replace(base, **changes)


def _match(selector: Selector, known: Axes, default: Axes, place: Place, problems: Converter) -> Axes:
    chosen = {}
    for axis, values in known.items():
        patterns: tuple[str, ...] = getattr(selector, axis)
        found = [] if patterns else list(default[axis])
        for pattern in patterns:
            if values == [""]:
                problems.report((*place, axis), f"{place[0]}: the matrix has no `{_KEYS.get(axis, axis)}` axis")
                continue
            if axis in _RELEASE_AXES and not pattern[:1].isdigit():
                hits = [value for value in values if value.removesuffix("t") in SpecifierSet(pattern)]
            else:
                hits = [value for value in values if fnmatchcase(value, pattern)]
            if not hits:
                message = f"{place[0]}: {axis} {pattern!r} matches nothing; {suggest(pattern, values)}"
                problems.report((*place, axis), message)
            found += hits
        chosen[axis] = list(dict.fromkeys(found))
    return chosen


def _check_axes(file: MatrixFile, problems: Converter) -> None:
    lists: dict[Place, list[str]] = {("cuda",): list(file.cuda), ("distros",): list(file.distros)}
    lists[("archs",)] = list(file.archs)
    lists.update({(axis,): list(values) for axis in ("python", "torch", "cpus") if (values := getattr(file, axis))})
    lists.update({("archs", name): [arch.name for arch in archs] for name, archs in file.archs.items()})
    for place, values in lists.items():
        name = ".".join(map(str, place))
        if not values:
            problems.report(place, f"{name}: the list is empty; add at least one value")
        seen = set()
        for index, value in enumerate(values):
            if value in seen:
                fix = "keep one (+PTX gives both SASS and PTX)" if place[0] == "archs" else "remove one"
                problems.report((*place, index), f"{name}: {value} is listed twice; {fix}")
            if value.endswith("f") and len(place) == 2 and value[:-1] in values:
                problems.report((*place, index), f"{name}: nvcc cannot build both {value[:-1]} and {value}; keep one")
            seen.add(value)


def _check_cells(file: MatrixFile, cells: tuple[Cell, ...], problems: Converter) -> None:
    checked: set[tuple[str, str, str | None]] = set()
    for cell in cells:
        if (cell.cuda, cell.arch_set, cell.named_cpu) not in checked:
            checked.add((cell.cuda, cell.arch_set, cell.named_cpu))
            listed: tuple[Arch, ...] = file.archs[cell.arch_set]
            for index, arch in enumerate(listed):
                if reason := arch_refusal(cell.toolkit, arch) or cpu_refusal(cell, arch):
                    problems.report(("archs", cell.arch_set, index), f"archs.{cell.arch_set}: {reason}")
        if not able_backends(cell):
            reasons = dict.fromkeys(str(refusal(cell, backend)) for backend in ("local", "container"))
            place = ("distros", file.distros.index(cell.distro)) if cell.distro in file.distros else ("include",)
            target = " on ".join(filter(None, [cell.distro, cell.named_cpu]))
            problems.report(place, f"no back end can build CUDA {cell.cuda} for {target}: {'. '.join(reasons)}")

"""The kernels that a release has, and those that a cell's filters select.

In upstream's generator, one Blackwell arch can remove kernels from the others: 103a drops the integer kernels, Thor
drops large clusters, and 3.8 makes none at all unless 100a is the only arch. So it is run once for each of those archs.
"""

from __future__ import annotations

import difflib
import fcntl
import heapq
import json
import re
from collections.abc import Callable, Collection
from typing import Any

from ... import PlanError
from ...arch import Arch
from ...description import WORK, Description
from ...pool import as_finished
from ..steps import remembered, sha256, tree_digest
from . import tree
from .generate import Kernel, generate, list_details, list_names, matches
from .targets import Targets, instruction, needs

_AT_ONCE = 3  # a run can take 1 GB


def _runs(archs: list[Arch]) -> list[list[str]]:
    """The generator's archs for each of its runs. With none asked for, one run that considers every kernel."""
    special = tree.special_targets()
    if not archs:
        return [["100a" if "100a" in special else "90a"]]
    targets = [f"{c}a" if f"{c}a" in special else str(c) for c in sorted({arch.capability for arch in archs})]
    alone = [target for target in targets if target in special - {"90a"}]
    together = [target for target in targets if target not in alone]
    return [run for run in (together, *([target] for target in alone)) if run]


def _ask(action: Callable[..., None], **arguments: Any) -> Any:
    """Run the generator, under a lock. Cells are planned in parallel, and later ones find the answer in the cache."""
    with (WORK / f"{action.__name__}-{sha256(json.dumps(arguments))[:16]}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return json.loads(remembered(action, arguments, tree_digest(tree.GENERATOR.glob("*.py"))))


def _ask_each(action: Callable[..., None], description: Description, **more: Any) -> list[tuple[list[str], Any]]:
    """Run the generator in parallel for each of a cell's runs, and return each run's archs and answer."""
    runs = _runs(description.archs)
    answers = as_finished(
        lambda run: _ask(action, archs=run, cuda=description.cuda, **more), runs, _AT_ONCE, lambda: None
    )
    return sorted(answers, key=lambda answer: runs.index(answer[0]))


def chosen_kernels(description: Description) -> list[Kernel]:
    """What the generator makes for any of the archs, by kind of operation and then by capability, as upstream."""
    options = description.options
    filters = {"kernels": options["kernels"], "ignore": options["ignore_kernels"], "operations": options["operations"]}
    kernels: dict[str, Kernel] = {}
    made_for: dict[int, set[str]] = {}
    idle = {*filters["kernels"], *filters["ignore"]}
    for archs, result in _ask_each(generate, description, **filters):
        idle.intersection_update(result["unmatched"])
        for fields in result["kernels"]:
            kernels.setdefault(fields[0], Kernel(*fields[:-1]))
        made = {fields[0] for fields in result["kernels"]}
        made_for.update({Arch.of(arch).capability: made for arch in archs})
    if idle:
        _check_filters(description, sorted(idle))
    kinds = list(dict.fromkeys(map(_kind, kernels.values())))
    return [
        kernel._replace(withheld=tuple(c for c, made in made_for.items() if kernel.name not in made))
        for kernel in sorted(kernels.values(), key=lambda kernel: (kinds.index(_kind(kernel)), kernel.min_capability))
    ]


def _kind(kernel: Kernel) -> str:
    return re.split(r"_\d+_", kernel.family)[0]


def _check_filters(description: Description, idle: list[str]) -> None:
    """Reject filters that match no kernel.

    One for Blackwell is valid even if this run did not generate those kernels.
    """
    names = _ask(list_names, archs=_runs([])[0], cuda=description.cuda)
    if wrong := [pattern for pattern in idle if not any(matches(pattern, name) for name in names)]:
        raise PlanError(
            f"no kernel of CUTLASS {description.version} with CUDA {description.cuda} matches {', '.join(wrong)}; "
            f"the nearest to {wrong[0]} are {', '.join(nearest(wrong[0], names))}; `cukiln kernels` lists them all"
        )


def nearest(pattern: str, names: Collection[str], count: int = 3) -> list[str]:
    """The names most like a filter that matches none of them."""
    vocabulary = sorted({word for name in names for word in name.lower().split("_")})

    def respelled(word: re.Match[str]) -> str:
        if any(word[0] in known for known in vocabulary):
            return word[0]
        return next(iter(difflib.get_close_matches(word[0], vocabulary, 1)), word[0])

    pattern = re.sub(r"[^_*]+", respelled, pattern.lower())
    # difflib is too slow for 200,000 names, so it ranks only those that hold most of the filter's words and pieces.
    pieces = {pattern[start : start + 4] for start in range(len(pattern) - 3)} | set(re.split(r"[_*]", pattern))
    pieces = {piece for piece in pieces if "*" not in piece}
    likely = heapq.nlargest(200, names, key=lambda name: (sum(piece in name for piece in pieces), -len(name)))

    def likeness(name: str) -> tuple[int, int]:
        blocks = difflib.SequenceMatcher(None, pattern, name.lower(), autojunk=False).get_matching_blocks()
        return sum(block.size - 1 for block in blocks if block.size), -len(name)

    return heapq.nlargest(count, likely, key=likeness)


def all_kernels(description: Description) -> list[dict[str, Any]]:
    """Every kernel that runs on one of the archs, or on any if there are none, grouped by arch, operation and types."""
    targets = Targets.of(description)
    runs_on: dict[object, bool] = {}
    groups: dict[tuple[int, str, str, str], dict[str, None]] = {}
    for run, details in _ask_each(list_details, description):
        capabilities = [Arch.of(arch).capability for arch in run]
        archs = [arch for arch in description.archs if arch.capability in capabilities]
        for name, (operation, types, limits) in details.items():
            kernel = Kernel(name, "", limits[0], limits[1], limits[2], "")
            if (key := (*run, needs(kernel))) not in runs_on:
                runs_on[key] = not archs or bool(targets.choose(kernel, archs))
            if runs_on[key]:
                groups.setdefault((limits[0], _arch_label(targets, kernel), operation, types), {})[name] = None
    return [
        {"arch": arch, "operation": operation, "types": types, "kernels": list(names)}
        for (_, arch, operation, types), names in sorted(groups.items())
    ]


def _arch_label(targets: Targets, kernel: Kernel) -> str:
    """The lowest target of a CuTe kernel, and the range of any other."""
    low, high = kernel.min_capability, kernel.max_capability
    if uses := instruction(kernel.name):
        return f"sm_{low}{'f' if 'f' in uses.suffixes and f'{low}f' in targets.special else 'a'}"
    return f"sm_{low}" + ("" if high == low else "+" if high > max(targets.shared_memory) else f"-{high}")

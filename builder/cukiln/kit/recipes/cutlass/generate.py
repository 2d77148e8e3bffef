"""Run CUTLASS's generator, in its own process. The results are cached, and this file is part of the cache key."""

from __future__ import annotations

import builtins
import gc
import importlib
import json
import re
import runpy
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ...description import WORK
from .tree import GENERATOR


class Kernel(NamedTuple):
    name: str
    family: str  # upstream builds one library per family
    min_capability: int
    max_capability: int
    shared_memory: int  # KiB
    text: str
    withheld: tuple[int, ...] = ()  # requested capabilities for which the generator does not make it

    @property
    def is_3x(self) -> bool:
        """Built on CuTe, for the instructions of one GPU generation."""
        return self.name.startswith("cutlass3x")


def matches(pattern: str, name: str) -> bool:
    """CUTLASS's filter rule: the parts between stars occur in the name, in order."""
    start = 0
    for part in pattern.split("*"):
        if (start := name.find(part, start)) < 0:
            return False
        start += len(part)
    return True


def _matcher(patterns: list[str]) -> Callable[[str], list[str]]:
    """A function that gives the patterns that match a name. One search rules out most names, however many there are."""
    hint = re.compile("|".join(re.escape(max(pattern.split("*"), key=len)) for pattern in patterns))
    return lambda name: [pattern for pattern in patterns if matches(pattern, name)] if hint.search(name) else []


def _substitute(template: str, values: dict[str, str]) -> str:
    """A faster version of upstream's SubstituteTemplate, which takes half of the generator's time."""
    text, before = template, None
    while text != before and "${" in text:
        before = text
        for key, value in values.items():
            text = text.replace(f"${{{key}}}", value)
    return text


def _run_generator(
    archs: list[str], cuda: str, more: list[str], keep: Callable[[Any, Callable[[], bool]], bool]
) -> Any:
    """Return upstream's manifest. `keep` decides on each operation, and can consult upstream's own filter."""
    gc.disable()  # the generator makes millions of objects and no garbage
    # As in upstream's build, the generator's modules import each other by their bare names.
    sys.path.insert(0, str(GENERATOR))
    vars(builtins)["CUTLASS_IGNORE_PACKAGE"] = True
    vars(importlib.import_module("library"))["SubstituteTemplate"] = _substitute
    manifest_class = importlib.import_module("manifest").Manifest
    upstream = manifest_class.filter
    manifest_class.filter = lambda manifest, one: _fits_a_gpu(one) and keep(one, lambda: upstream(manifest, one))
    script = str(GENERATOR / "generator.py")
    sys.argv = [script, "--architectures", ";".join(archs), "--cuda-version", cuda, *more]
    sys.argv += ["--log-level", "warning", "--disable-cutlass-package-imports"]
    return runpy.run_path(script, run_name="__main__")["manifest"]


def _limits(operation: Any) -> tuple[int, int, int]:
    tile = operation.tile_description
    shared_memory = importlib.import_module("library").CalculateSmemUsage(operation)
    return tile.minimum_compute_capability, tile.maximum_compute_capability, shared_memory


def _fits_a_gpu(operation: Any) -> bool:
    """False for the few kernels that need more shared memory than their only GPU has.

    The generator never makes those.
    """
    capability = operation.tile_description.minimum_compute_capability
    if capability >= 90 or capability != operation.tile_description.maximum_compute_capability:
        return True
    needed = _limits(operation)[2]
    return bool(needed <= importlib.import_module("library").SharedMemPerCC.get(capability, needed))


def generate(
    output: Path, archs: list[str], cuda: str, kernels: list[str], ignore: list[str], operations: list[str]
) -> None:
    """Write the chosen kernels with their sources, and the filters that matched none of those that were considered."""
    unmatched = {*kernels, *ignore} - {"all"}
    everything = kernels in ([], ["all"])
    wanted, ignored = _matcher(kernels), _matcher(ignore)

    def keep(operation: Any, upstream_keeps: Callable[[], bool]) -> bool:
        """Upstream's choice, but the ignore filters also apply to the default set."""
        name = operation.procedural_name()
        wanted_by, ignored_by = wanted(name), ignored(name)
        unmatched.difference_update(wanted_by, ignored_by)
        return (everything or bool(wanted_by)) and not ignored_by and upstream_keeps()

    found = []
    with tempfile.TemporaryDirectory(dir=WORK) as directory:
        options = ["--kernels", ",".join(kernels), "--operations", ",".join(operations) or "all"]
        manifest = _run_generator(archs, cuda, [*options, "--curr-build-dir", directory], keep)
        files = {path.stem: path for path in Path(directory).glob("generated/*/*/*/*.cu")}
        for by_capability in manifest.operations.values():
            for _, configurations in sorted(by_capability.items()):
                for name, (operation, *_) in configurations.items():
                    family = "_".join(files[name].parts[-4:-1])
                    text = re.sub(r"\n/{10,}(?=\n)", "\n", files[name].read_text(encoding="utf-8"))
                    found.append(Kernel(name, family, *_limits(operation), text))
    output.write_text(json.dumps({"kernels": found, "unmatched": sorted(unmatched)}), encoding="utf-8")


def _survey(output: Path, archs: list[str], cuda: str, describe: Callable[[Any], object]) -> None:
    """Write a description of every operation that the generator considers, by name. No source is made."""
    found: dict[str, object] = {}

    def note(operation: Any, _: Callable[[], bool]) -> bool:
        if (name := operation.procedural_name()) not in found:
            found[name] = describe(operation)
        return False

    _run_generator(archs, cuda, ["--kernels", "all", "--generator-target", "none"], note)
    output.write_text(json.dumps(found), encoding="utf-8")


def list_names(output: Path, archs: list[str], cuda: str) -> None:
    _survey(output, archs, cuda, lambda operation: None)


def list_details(output: Path, archs: list[str], cuda: str) -> None:
    """Write each kernel's kind of operation, its element types and its limits."""

    def describe(operation: Any) -> object:
        library = importlib.import_module("library")
        # A rank-k update has no B, and only later kernels have a D of their own.
        a, b = operation.A, getattr(operation, "B", operation.A)
        result = getattr(operation, "D", None) or operation.C
        types = [library.DataTypeNames[operand.element] for operand in (a, b, result)]
        return library.OperationKindNames[operation.operation_kind], "{} x {} -> {}".format(*types), _limits(operation)

    _survey(output, archs, cuda, describe)

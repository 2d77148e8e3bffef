"""Run CUTLASS's generator and keep each kernel's source and limits. A step action: this text is in its cache key."""

from __future__ import annotations

import builtins
import importlib
import json
import re
import runpy
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from ..description import WORK
from .tree import GENERATOR


class Kernel(NamedTuple):
    name: str
    family: str  # upstream builds one library per family
    min_capability: int
    max_capability: int
    shared_memory: int  # KiB
    text: str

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


def generate(
    output: Path, archs: list[str], cuda: str, kernels: list[str], ignore: list[str], operations: list[str]
) -> None:
    # As in upstream's build, the generator's modules import each other by their bare names.
    sys.path.insert(0, str(GENERATOR))
    vars(builtins)["CUTLASS_IGNORE_PACKAGE"] = True
    library = importlib.import_module("library")
    manifest_class = importlib.import_module("manifest").Manifest
    unmatched = {*kernels, *ignore} - {"all"}
    upstream_filter = manifest_class.filter

    def watching_filter(manifest: Any, operation: Any) -> bool:
        """Upstream's choice, but the ignore filters also apply to the default set, and idle filters are noticed."""
        chosen = upstream_filter(manifest, operation)
        name = operation.procedural_name() if chosen or unmatched else ""
        unmatched.difference_update([pattern for pattern in unmatched if matches(pattern, name)])
        return chosen and not any(matches(pattern, name) for pattern in ignore)

    manifest_class.filter = watching_filter
    with tempfile.TemporaryDirectory(dir=WORK) as directory:
        script = str(GENERATOR / "generator.py")
        sys.argv = [script, "--curr-build-dir", directory, "--architectures", ";".join(archs), "--cuda-version", cuda]
        sys.argv += ["--kernels", ",".join(kernels), "--operations", ",".join(operations) or "all"]
        sys.argv += ["--log-level", "warning", "--disable-cutlass-package-imports"]
        generator = runpy.run_path(script, run_name="__main__")
        files = {path.stem: path for path in Path(directory).glob("generated/*/*/*/*.cu")}
        found = []
        for by_capability in generator["manifest"].operations.values():
            for _, configurations in sorted(by_capability.items()):
                for name, (operation, *_) in configurations.items():
                    tile = operation.tile_description
                    family = "_".join(files[name].parts[-4:-1])
                    limits = tile.minimum_compute_capability, tile.maximum_compute_capability
                    text = re.sub(r"(?m)^/{10,}$", "", files[name].read_text(encoding="utf-8"))
                    found.append(Kernel(name, family, *limits, library.CalculateSmemUsage(operation), text))
    # The generator skips Blackwell unless asked. A filter for those kernels is idle here, not wrong.
    for skipped in ("GenerateSM100", "GenerateSM120"):
        if unmatched and skipped in generator:
            generator[skipped](generator["manifest"], "99.0")
    output.write_text(json.dumps({"kernels": found, "unmatched": sorted(unmatched)}), encoding="utf-8")

import argparse
from pathlib import Path
from types import SimpleNamespace

from manifest import Manifest

SOURCE = """#include "cutlass/library/manifest.h"
#include "cutlass/scale.h"
namespace cutlass {{ namespace library {{
void initialize_{name}(Manifest &manifest) {{ manifest.last = scale<{factor}>; }}
}} }}
"""

parser = argparse.ArgumentParser()
parser.add_argument("--curr-build-dir")
parser.add_argument("--kernels")
args, _ = parser.parse_known_args()
manifest = Manifest(args.kernels.split(","))
for factor, (capability, letter) in enumerate([(50, "a"), (80, "b"), (80, "c")], 2):
    name = f"cutlass_sm{capability}_{letter}"
    tile = SimpleNamespace(minimum_compute_capability=capability, maximum_compute_capability=1024)
    operation = SimpleNamespace(tile_description=tile, procedural_name=name.__str__)
    if manifest.filter(operation):
        manifest.operations["gemm"].setdefault(capability, {})[name] = [operation]
        family = Path(args.curr_build_dir, f"generated/gemm/{capability}/scale")
        family.mkdir(parents=True, exist_ok=True)
        (family / f"{name}.cu").write_text(SOURCE.format(name=name, factor=factor))

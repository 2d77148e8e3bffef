"""Write the list of a release's kernels, for `cukiln kernels`. It runs in the source root.

python -m kit.recipes.cutlass build.json OUTPUT
"""

from __future__ import annotations

import json
import sys
from pathlib import Path

from ... import KitError
from ...description import Description
from .catalog import all_kernels

if __name__ == "__main__":
    description, output = map(Path, sys.argv[1:])
    try:
        output.write_text(json.dumps(all_kernels(Description.read(description))), encoding="utf-8")
    except (KitError, OSError) as error:
        sys.exit(f"error: {error}")

"""Time cukiln's own overhead through the command line, nox and the library. Run it on an idle machine."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CUKILN = [sys.executable, "-m", "cukiln"]
PACKAGE = {"name": "cutlass", "version": "3.5.0", "source": {"pypi": "nvidia-cutlass==3.5.0.0"}, "recipe": "cutlass"}
DISTROS = ["el8", "el9", "el10", "fedora-42", "debian-12"]


def project(directory: Path, cells: int, kernels: list[str]) -> Path:
    directory.mkdir()
    archs = {f"set{number}": ["75", "86", "90a"] for number in range(cells // 10)}
    matrix = {"package": PACKAGE | {"kernels": kernels}, "cuda": ["12.6", "12.9"], "archs": archs, "distros": DISTROS}
    (directory / "matrix.yaml").write_text(json.dumps(matrix))
    (directory / "noxfile.py").write_text("from cukiln.sessions import add_sessions\nadd_sessions()\n")
    return directory


def measure(label: str, directory: Path, command: list[str], fresh: str = "") -> None:
    """The best of three runs."""
    seconds = []
    for _ in range(3):
        shutil.rmtree(directory / (fresh or "nothing"), ignore_errors=True)
        started = time.perf_counter()
        subprocess.run(command, cwd=directory, check=True, capture_output=True)
        seconds.append(time.perf_counter() - started)
    print(f"{label:44} {min(seconds):6.2f} s", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        measure("--help", work, [*CUKILN, "--help"])
        for cells in (1000, 10_000):
            here = project(work / str(cells), cells, [])
            measure(f"plan, {cells} cells", here, [*CUKILN, "plan"])
            measure(f"load_matrix, {cells} cells", here, [sys.executable, "-c", "import cukiln; cukiln.load_matrix()"])
            measure(f"nox --list, {cells} cells", here, [sys.executable, "-m", "nox", "--list"])
        measure("render, 1000 cells", work / "1000", [*CUKILN, "render"], fresh="out")
        for label, kernels in (("the default set", []), ("all kernels", ["all"])):
            here = project(work / label, 10, kernels)
            subprocess.run([*CUKILN, "lock"], cwd=here, check=True, capture_output=True)
            measure(f"plan --kernels, {label}", here, [*CUKILN, "plan", "--kernels", "cu12.6-set0-el9"])
        here, cells_built = project(work / "built", 10, ["cutlass_simt_sgemm_128x128_8x2_nn"]), "cu12.6-*"
        measure("build, nothing changed", here, [*CUKILN, "build", cells_built])
        measure("the same through nox", here, [sys.executable, "-m", "nox", "-s", "build", "--", cells_built])


if __name__ == "__main__":
    main()

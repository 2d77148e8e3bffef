"""Which cell's wheel each cell gets. The builds are stand-ins, which write empty wheels."""

import json
import zipfile

import pytest

from cukiln import load_matrix
from cukiln.backends.base import Done, Session, Task
from cukiln.backends.wheels.sharing import SharedWheels
from cukiln.toolchain.lockfile import Lock


@pytest.fixture
def run(write_matrix, tmp_path):
    """Returns the cells that were built, and for each chosen cell the one that made its wheel."""

    def run(tag_for, chosen=None, is_likely=True, is_stable=False, **axes):
        package = {"recipe": "python", "source": {"path": "source"}}
        (tmp_path / "source").mkdir(exist_ok=True)
        (tmp_path / "source/setup.py").touch()
        matrix = load_matrix(write_matrix(package=package, distros=["manylinux_2_28"], **axes))
        scratch, built = tmp_path / f"run{len(list(tmp_path.iterdir()))}", []

        def name(cell):
            return "/".join(filter(None, [cell.python, cell.torch]))

        def build(task):
            built.append(name(task.cell))
            with zipfile.ZipFile(task.packages / f"x-1-{tag_for(task.cell.python)}-linux_x86_64.whl", "w") as wheel:
                wheel.writestr("x-1.dist-info/cukiln.json", json.dumps({"torch abi": "stable" * is_stable}))
                wheel.comment = built[-1].encode()
            return Done(task)

        cells = [cell for cell in matrix.cells if not chosen or name(cell) == chosen]
        tasks = [Task(cell, scratch, scratch / cell.id, scratch / f"{cell.id}.log") for cell in cells]
        for task in tasks:
            task.packages.mkdir(parents=True)
        shared = SharedWheels(Session(matrix, Lock(matrix, write=False), scratch, 1, 0), tasks, build, is_likely)
        wheels = {name(task.cell): [*shared.wheel_for(task).task.packages.iterdir()] for task in tasks}
        return built, {cell: zipfile.ZipFile(wheel).comment.decode() for cell, (wheel,) in wheels.items()}

    return run


def specific(python):
    return f"cp{python.replace('.', '').rstrip('t')}-cp{python.replace('.', '')}"


def abi3_from_312(python):
    """As nanobind has it."""
    return specific(python) if python in ("3.11", "3.14t") else f"cp{python.replace('.', '')}-abi3"


def test_an_abi3_wheel_is_built_once(run):
    built, makers = run(abi3_from_312, python="3.14t 3.13 3.11 3.12")
    assert sorted(built) == ["3.11", "3.12", "3.14t"]
    assert makers == {"3.11": "3.11", "3.12": "3.12", "3.13": "3.12", "3.14t": "3.14t"}


def test_the_bytes_do_not_depend_on_the_order_or_the_choice_of_cells(run):
    assert run(abi3_from_312, is_likely=False, python="3.13 3.12")[1] == {"3.12": "3.12", "3.13": "3.12"}
    assert run(abi3_from_312, chosen="3.13", python="3.12 3.13")[1] == {"3.13": "3.12"}
    assert run(specific, chosen="3.13", python="3.12 3.13") == (["3.13"], {"3.13": "3.13"})


def test_only_the_stable_abi_crosses_torch_releases(run):
    axes = {"python": "3.12 3.13", "torch": "2.9 2.10"}
    assert run(abi3_from_312, **axes)[0] == ["3.12/2.9", "3.12/2.10"]
    assert run(specific, is_stable=True, **axes)[0] == ["3.12/2.9", "3.13/2.9"]
    assert run(abi3_from_312, is_stable=True, **axes)[0] == ["3.12/2.9"]

"""Reproducible packaging and build orchestrator for CUDA libraries. The names below are imported on first use."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cukiln.build import build_cells as build_cells
    from cukiln.compare.run import compare_runs as compare_runs
    from cukiln.kernels import list_kernels as list_kernels
    from cukiln.lock import lock_matrix as lock_matrix
    from cukiln.matrix.load import load_matrix as load_matrix
    from cukiln.part import build_part as build_part
    from cukiln.plan import plan_kernels as plan_kernels
    from cukiln.render import render_cells as render_cells
    from cukiln.report.write import write_report as write_report
    from cukiln.results.directory import read_result as read_result
    from cukiln.testing.run import run_tests as run_tests
    from cukiln.verify.run import verify_cells as verify_cells

__version__ = "0.3.0"

_HOMES = {
    "build_cells": "build",
    "build_part": "part",
    "compare_runs": "compare.run",
    "list_kernels": "kernels",
    "load_matrix": "matrix.load",
    "lock_matrix": "lock",
    "plan_kernels": "plan",
    "read_result": "results.directory",
    "render_cells": "render",
    "run_tests": "testing.run",
    "verify_cells": "verify.run",
    "write_report": "report.write",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'cukiln' has no attribute {name!r}")
    return getattr(importlib.import_module(f"cukiln.{_HOMES[name]}"), name)

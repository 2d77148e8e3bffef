"""Reproducible packaging and build orchestrator for CUDA libraries. The names below are imported on first use."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cukiln.build import build_cells as build_cells
    from cukiln.matrix.load import load_matrix as load_matrix
    from cukiln.pin import lock_matrix as lock_matrix
    from cukiln.plan import plan_kernels as plan_kernels
    from cukiln.render.write import render_cells as render_cells
    from cukiln.report.compare import compare_runs as compare_runs
    from cukiln.report.page.write import write_report as write_report
    from cukiln.result import read_result as read_result
    from cukiln.verify.run import verify_cells as verify_cells

__version__ = "0.1.0"

_HOMES = {
    "build_cells": "build",
    "compare_runs": "report.compare",
    "load_matrix": "matrix.load",
    "lock_matrix": "pin",
    "plan_kernels": "plan",
    "read_result": "result",
    "render_cells": "render.write",
    "verify_cells": "verify.run",
    "write_report": "report.page.write",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'cukiln' has no attribute {name!r}")
    return getattr(importlib.import_module(f"cukiln.{_HOMES[name]}"), name)

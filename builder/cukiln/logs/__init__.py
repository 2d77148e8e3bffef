"""Read any build log, and find its root cause, its other problems and a summary of the build."""

from cukiln.common.findings import Cause
from cukiln.logs.analysis import analyze
from cukiln.logs.arch_logs import split_by_arch
from cukiln.logs.model import Analysis
from cukiln.logs.screen import summary_lines

__all__ = ["Analysis", "Cause", "analyze", "split_by_arch", "summary_lines"]

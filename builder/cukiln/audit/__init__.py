"""Packages in, findings out. The audit reads finished files and never runs them."""

from cukiln.audit.model import ArchTotals, Audit, Kernel
from cukiln.audit.run import audit

__all__ = ["ArchTotals", "Audit", "Kernel", "audit"]

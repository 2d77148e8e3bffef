"""The `copr` back end: each cell's source package is built on the user's Copr server."""

from cukiln.backends.copr.account import check
from cukiln.backends.copr.backend import create

__all__ = ["check", "create"]

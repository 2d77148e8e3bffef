"""Move a matrix to a new upstream release."""

from cukiln.bump.run import Bump, bump_matrix

__all__ = ["Bump", "bump_matrix"]

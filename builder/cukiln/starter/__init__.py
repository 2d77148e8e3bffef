"""A first matrix: from nothing, from a CMake project, or from the log of a build."""

from cukiln.starter.write import Started, write_starter

__all__ = ["Started", "write_starter"]

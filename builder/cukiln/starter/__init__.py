"""`cukiln init`: write a first matrix for a project, a spec or a build log.

`write.py` picks the kind of input and reads its files into a `Draft`. `ask.py` then runs the project's build system to
correct the draft. With `--build`, `repair.py` builds the matrix and applies the edits in `remedies.py`.
"""

from cukiln.starter.write import Started, write_starter

__all__ = ["Started", "write_starter"]

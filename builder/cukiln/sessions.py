"""nox sessions for a matrix. In a noxfile:

from cukiln.sessions import add_sessions

add_sessions("matrix.yaml")
"""

import sys
from pathlib import Path

import nox

from cukiln.cli import COMMANDS
from cukiln.errors import CukilnError
from cukiln.matrix.load import load_matrix

# Commands that read a matrix, and so are given its file.
_MATRIX_COMMANDS = ("plan", "kernels", "lock", "bump", "render", "build", "test", "verify", "ci")


def add_sessions(file: Path | str = "matrix.yaml") -> None:
    """Add a session per cell, named by its id, and one per cukiln command. Arguments after `--` go to the command.

    `build` is the only default: building all cells in one run shares their compiles.
    """
    try:
        matrix = load_matrix(file)
    except CukilnError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)

    def add(name: str, text: str, arguments: list[str], tags: list[str]) -> None:
        def run(session: nox.Session) -> None:
            matrix_file = ["-f", str(matrix.path)] if arguments[0] in _MATRIX_COMMANDS else []
            session.run(sys.executable, "-m", "cukiln", *arguments, *matrix_file, *session.posargs, external=True)

        run.__doc__ = text
        nox.session(name=name, python=False, tags=tags, default=name == "build")(run)

    for command, text in COMMANDS.items():
        add(command, text, [command], [])
    for cell in matrix.cells:
        text = f"Build for CUDA {cell.cuda}, archs {' '.join(map(str, cell.archs))}, on {' '.join(cell.tags[2:])}."
        add(cell.id, text, ["build", cell.id], cell.tags)

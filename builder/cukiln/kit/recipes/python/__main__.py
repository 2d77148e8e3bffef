"""Ask the back end of the source in the working directory what it requires: python -m kit.recipes.python build.json"""

from __future__ import annotations

import sys
from pathlib import Path

from ...compiler.settings import Settings
from ...description import Description
from ...engine.service import engine
from ...process import measured
from .. import values
from .front_end import FrontEnd


def main(description_file: str) -> int:
    description = values.apply(Description.read(Path(description_file)))
    with engine(Settings()) as running:  # a setup.py may compile as it is read
        front_end = FrontEnd(description, running)
        return measured(front_end.ask_command, "none", env=front_end.env).code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))

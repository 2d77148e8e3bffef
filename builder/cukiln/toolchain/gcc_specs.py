"""Change GCC's own behaviour through its specs file. That also reaches a call by its whole path, past any launcher."""

import re
from collections.abc import Iterable
from pathlib import Path

from cukiln.toolchain.environments import COMPILERS_MOUNT
from cukiln.toolchain.sandbox import Sandbox

# In the language of GCC's specs, %n prints a note, and %< drops an option.
_RULE = """
*self_spec:
+ %{march=native|mtune=native|mcpu=native:%n-march=native and -mtune=native are left out, so that the package runs on \
other CPUs. Set options.keep_native to keep them
} %<march=native %<mtune=native %<mcpu=native

"""


def without_native(sandbox: Sandbox, home: Path) -> Sandbox:
    return _with_rule(sandbox, home / "gcc", _RULE)


def with_library_directories(sandbox: Sandbox, home: Path, directories: Iterable[str]) -> Sandbox:
    """For a cross compiler, which does not read LIBRARY_PATH."""
    options = (re.sub(r"([^\w/.-])", r"\\\1", f"-L{directory}") for directory in directories)
    return _with_rule(sandbox, home / "libraries", f"\n*link:\n+ {' '.join(options)}\n\n")


def _with_rule(sandbox: Sandbox, stem: Path, rule: str) -> Sandbox:
    """The changed specs files have names that start with `stem`, and are mounted over the compilers' own."""
    prefix, mounts = sandbox.read[COMPILERS_MOUNT], {}
    for number, specs in enumerate(prefix.glob("lib/gcc/*/*/specs")):
        (changed := Path(f"{stem}-{number}.specs")).write_text(specs.read_text().rstrip("\n") + "\n" + rule)
        mounts[f"{COMPILERS_MOUNT}/{specs.relative_to(prefix)}"] = changed
    return sandbox.plus(read=mounts)

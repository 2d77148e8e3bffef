"""Make GCC itself drop -march=native, for builds that call it by its full path and so bypass the launchers."""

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
    """Write a changed specs file into `home`, and mount it over the compiler's own."""
    prefix, mounts = sandbox.read[COMPILERS_MOUNT], {}
    for number, specs in enumerate(prefix.glob("lib/gcc/*/*/specs")):
        (changed := home / f"gcc-{number}.specs").write_text(specs.read_text().rstrip("\n") + "\n" + _RULE)
        mounts[f"{COMPILERS_MOUNT}/{specs.relative_to(prefix)}"] = changed
    return sandbox.plus(read=mounts)

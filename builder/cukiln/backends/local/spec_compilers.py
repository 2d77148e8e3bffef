"""Provide the compilers under the names that a packager's spec expects: g++-14, cuda-gcc, /usr/local/cuda-12.

Each name leads to the cell's own compiler. That is the GCC release that the spec requires, if nvcc accepts it.
"""

from pathlib import Path

from cukiln.toolchain.environments import COMPILERS_MOUNT, TOOLS_MOUNT
from cukiln.toolchain.sandbox import Sandbox
from cukiln.toolchain.spec_needs import Needs

# Fedora's and EL's packages install these programs under a second name.
_OTHER_NAMES = {"cmake3": "cmake", "ctest3": "ctest", "ninja-build": "ninja", "scons-3": "scons", "gmake": "make"}
_DRIVERS = ("gcc", "g++", "c++", "cpp")
# `scl enable NAME COMMAND` only runs the command here. If COMMAND is one word, it is a line for the shell.
_SCL = """#!/bin/bash
shift 2
if [ "$1" = -- ]; then shift; exec "$@"; fi
if [ "$1" = - ]; then exec bash; fi
exec bash -c "$*"
"""


def with_compiler_names(sandbox: Sandbox, home: Path, needs: Needs) -> Sandbox:
    """Add the names to a root that has a distro's layout. `home` gets the files."""
    programs, toolsets = sandbox.read["/usr"] / "bin", home / "toolsets"
    # Specs call find-requires and similar scripts by this path.
    (sandbox.read["/usr"] / "lib/rpm").symlink_to(f"{TOOLS_MOUNT}/lib/rpm")
    for name in needs.toolkits:
        (sandbox.read["/usr"] / "local" / name).symlink_to("cuda")
    links = {programs / f"cuda-{driver}": driver for driver in _DRIVERS}
    for release in needs.gcc:
        links |= {programs / f"{driver}-{release}": driver for driver in _DRIVERS}
        links |= {programs / f"gcc{release}-{driver}": driver for driver in _DRIVERS}
        for toolset in (toolsets / f"gcc-toolset-{release}", toolsets / f"devtoolset-{release}"):
            (toolset / "root/usr/bin").mkdir(parents=True)
            (toolset / "enable").touch()
            links |= {toolset / "root/usr/bin" / driver: driver for driver in _DRIVERS}
    for link, driver in links.items():
        link.unlink(missing_ok=True)
        link.symlink_to(f"{COMPILERS_MOUNT}/bin/{driver}")
    for name, usual in _OTHER_NAMES.items():
        if (programs / usual).is_symlink() and not (programs / name).is_symlink():
            (programs / name).symlink_to(usual)
    if not needs.gcc:
        return sandbox
    for name, text in {"scl": _SCL, "scl_source": ""}.items():
        (programs / name).write_text(text, encoding="ascii")
        (programs / name).chmod(0o755)
    return sandbox.plus(read={"/opt/rh": toolsets})


def with_default_headers(sandbox: Sandbox, home: Path) -> Sandbox:
    """Have GCC find the dependencies' headers under a build tool that clears the environment, as SCons does."""
    prefix, mounts = sandbox.read[COMPILERS_MOUNT], {}
    rule = f"\n\n*cpp:\n+ %{{!nostdinc:-idirafter {COMPILERS_MOUNT}/include}}\n\n"
    for number, specs in enumerate(prefix.glob("lib/gcc/*/*/specs")):
        mount = f"{COMPILERS_MOUNT}/{specs.relative_to(prefix)}"
        mounts[mount] = home / f"headers-{number}.specs"
        mounts[mount].write_text(sandbox.read.get(mount, specs).read_text().rstrip("\n") + rule)
    return sandbox.plus(read=mounts)

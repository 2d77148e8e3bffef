"""Check which back ends work on this machine, and say how to fix the others."""

import importlib
from collections.abc import Sequence

from msgspec import Struct

from cukiln.common.cache import scratch_dir
from cukiln.errors import CukilnError, InputError, MachineError
from cukiln.matrix.support import BACKENDS, require_machine
from cukiln.toolchain.conda import tool_prefix
from cukiln.toolchain.environments import COMPILERS_MOUNT, TOOLS_MOUNT
from cukiln.toolchain.sandbox import Sandbox
from cukiln.toolchain.sandbox_choice import choose

SUBJECTS = (*BACKENDS, "signing")


class Check(Struct, frozen=True):
    name: str
    ok: bool
    problem: str | None = None
    fix: str | None = None
    unchecked: tuple[str, ...] = ()  # what cannot be seen from here
    sandbox: str | None = None  # for `local`: bubblewrap, landlock or unconfined


def diagnose(subjects: Sequence[str] = ()) -> list[Check]:
    """Try these back ends, or all of them and signing."""
    if unknown := [name for name in subjects if name not in SUBJECTS]:
        raise InputError(f"doctor has no check called {unknown[0]!r}", f"choose from {', '.join(SUBJECTS)}")
    return [_try(name) for name in dict.fromkeys(subjects or SUBJECTS)]


def _try(name: str) -> Check:
    try:
        if name == "local":
            return Check(name, True, sandbox=_check_local())
        importlib.import_module("cukiln.publish.signing" if name == "signing" else f"cukiln.backends.{name}").check()
    except CukilnError as error:
        return Check(name, False, error.message, error.hint)
    return Check(name, True)


def _check_local() -> str:
    """Start the real sandbox with only a shell in it, and return its kind. Only the first call needs the network."""
    require_machine("local")
    try:
        with scratch_dir() as scratch:
            (scratch / "sh").symlink_to(f"{TOOLS_MOUNT}/bin/bash")
            tools = tool_prefix("bubblewrap", "bash")
            Sandbox(tools, read={f"{COMPILERS_MOUNT}/bin": scratch}).check()
            return choose(tools).name
    except OSError as error:
        raise MachineError(
            f"the cache is not usable: {error}", "set CUKILN_CACHE to a directory where you may write and run programs"
        ) from None

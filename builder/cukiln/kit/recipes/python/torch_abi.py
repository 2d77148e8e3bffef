"""Whether a wheel's binaries use only torch's stable ABI, or the C++ one, which changes with each release."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ... import KitError
from ...description import tool
from ...process import measured

# The stable ABI is the C functions that torch/csrc/stable/c and torch/csrc/inductor/aoti_torch/c declare.
_STABLE = ("aoti_torch_", "torch_")
_STANDARD_LIBRARY = Path("/usr/lib64/libstdc++.so.6")


class TorchUse(NamedTuple):
    version: str  # of the torch in the build, with any local part
    is_stable: bool
    unstable: list[str]  # the symbols that are not


def site_packages() -> Path:
    return Path(os.environ["VIRTUAL_ENV"], "site")


def symbols(binaries: Sequence[Path], kind: str) -> set[str]:
    """The dynamic symbols that are `defined` or `undefined`, with any version after an @."""
    if not binaries:
        return set()
    listed = measured([tool("NM", "nm"), "--dynamic", f"--{kind}-only", "--portability", *binaries])
    if listed.code:
        raise KitError(f"cannot read the symbols of {binaries[0].name}: {listed.output[-200:]}")
    # A weak reference needs no definition.
    return {words[0] for words in map(str.split, listed.output.splitlines()) if words[1:] and words[1] not in "wv"}


def torch_use(binaries: Sequence[Path]) -> TorchUse:
    """How the binaries use torch.

    Those that call none of its functions are not counted as stable, since nothing shows it.
    """
    (info,) = site_packages().glob("torch-*.dist-info")
    libraries = [one for name in ("libc10*.so", "libtorch*.so") for one in site_packages().glob(f"torch/lib/{name}")]
    # torch also exports some of the C++ standard library.
    elsewhere = {name.partition("@")[0] for name in symbols([*binaries, _STANDARD_LIBRARY], "defined")}
    used = (symbols(binaries, "undefined") & symbols(libraries, "defined")) - elsewhere
    unstable = sorted(name for name in used if not name.startswith(_STABLE))
    return TorchUse(info.stem.partition("-")[2], bool(used) and not unstable, unstable)

"""The python recipe's own keys in build.json."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

from ...description import Description
from ...options import Options


class WheelOptions(Options, total=False):
    python: str  # 3.13, or 3.13t without the GIL
    torch: str | None
    torch_archs: str  # TORCH_CUDA_ARCH_LIST
    torch_index: str | None  # without its login
    platform: str
    wheel_name: str | None  # in place of the project's
    local_version: str  # empty for a wheel that PyPI is to take
    stable_local_version: str  # the same, if the wheel turns out to use only torch's stable ABI
    stable_abi: bool  # the matrix promises that it does
    needs_toolkit: bool  # the kit ignores it, but a change must make the cell stale
    release: str
    requires: Sequence[str]
    config_settings: Mapping[str, str]


def options_of(description: Description) -> WheelOptions:
    return cast("WheelOptions", description.options)

"""The `container` section."""

from msgspec import Struct


class Container(Struct, frozen=True):
    pass

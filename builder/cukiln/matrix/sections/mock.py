"""The `mock` section."""

from msgspec import Struct


class Mock(Struct, frozen=True):
    pass

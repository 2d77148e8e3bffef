"""The `copr` section."""

from msgspec import Struct


class Copr(Struct, frozen=True):
    pass

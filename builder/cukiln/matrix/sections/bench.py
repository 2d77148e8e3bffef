"""The `bench` section."""

from msgspec import Struct


class Bench(Struct, frozen=True):
    pass

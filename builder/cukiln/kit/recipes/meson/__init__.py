"""The meson recipe."""

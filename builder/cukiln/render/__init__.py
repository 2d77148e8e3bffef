"""A cell to the files that build it."""

from cukiln.render.files import Rendered, Renderer

__all__ = ["Rendered", "Renderer"]

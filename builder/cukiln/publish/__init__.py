"""Built cells to dnf repositories."""

from cukiln.publish.run import Publication, publish_cells

__all__ = ["Publication", "publish_cells"]

"""Put built cells into repositories for dnf, zypper, apt and pip."""

from cukiln.publish.run import Publication, publish_cells

__all__ = ["Publication", "publish_cells"]

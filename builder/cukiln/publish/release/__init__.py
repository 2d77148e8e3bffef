"""Publish a run from a CI job, to the service's Releases and to a site for its Pages.

A deployment replaces the whole Pages site, and a job starts with an empty disk. So the lasting record is in the
Releases: each has its own packages and a snapshot of the site, from which the next job rebuilds the site.
"""

from cukiln.publish.release.run import Release, release_cells

__all__ = ["Release", "release_cells"]

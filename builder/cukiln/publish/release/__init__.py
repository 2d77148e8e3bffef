"""Publish a run from a CI job, to the service's Releases and to a site for its Pages.

A deployment replaces the whole of a Pages site, and a job starts with an empty disk. So the Releases are the lasting
record: each holds its own packages and a snapshot of the site, from which the next job puts the site together again.
"""

from cukiln.publish.release.run import Release, release_cells

__all__ = ["Release", "release_cells"]

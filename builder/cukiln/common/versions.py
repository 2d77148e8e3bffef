"""Spell an upstream version so that rpm and dpkg sort it correctly."""

import re

_PARTS = re.compile(
    r"""(?P<release>\d+(?:\.\d+)*)
        (?:\.?(?P<pre>(?:alpha|beta|preview|pre|rc)(?:\.?\d+)*|[abc]\d{1,3}))?
        (?P<post>\.?post\d*)?
        (?:\.?(?P<dev>dev\.?\d*))?
        (?P<local>\+.*)?""",
    re.VERBOSE | re.IGNORECASE,
)


def package_version(version: str) -> str:
    """Put `~`, which sorts before anything, ahead of a pre-release: 1.0~~dev1 < 1.0~a1 < 1.0~rc1 < 1.0.

    A bare letter, as in 1.1.1a, marks a later release and stays.
    """
    if not (match := _PARTS.fullmatch(version)):
        return version
    release, pre, post, dev, local = match.groups("")
    return release + (pre and f"~{pre.lower()}") + post + (dev and f"~~{dev.lower()}") + local

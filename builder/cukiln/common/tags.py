"""The versions in git tags and file names, such as `v1.2.0`, `boost_1_80_0.tar.gz` and `release-2.0-rc1`."""

import re
from contextlib import suppress
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

_VERSION = r"\d+(?:[._-]\d+)*(?:[._-]?(?:alpha|beta|preview|pre|rc|[abc](?=\d)|post|dev)[._-]?\d*(?<![._-]))*"


def parse_version(text: str) -> Version | None:
    with suppress(InvalidVersion):
        return Version(text)
    return None


def is_same_version(one: str, other: str) -> bool:
    """`4.2` and `4.2.0` are the same, and so are `1.0~rc1` and `1.0rc1`."""
    first, second = (parse_version(text.replace("~", "")) for text in (one, other))
    return one == other or (first is not None and first == second)


class Naming(NamedTuple):
    """How a project writes a version into a name."""

    prefix: str = ""
    separator: str = "."
    suffix: str = ""

    def version_in(self, name: str) -> str | None:
        """The version, with dots, if the name is written this way."""
        suffix = r"-\d+" if re.fullmatch(r"-\d+", self.suffix) else re.escape(self.suffix)  # a revision: v2.19.3-1
        match = re.fullmatch(f"{re.escape(self.prefix)}({_VERSION}){suffix}", name, re.I | re.A)
        version = match[1].replace(self.separator, ".") if match else ""
        return version if parse_version(version) else None


def naming_of(name: str, version: str) -> Naming | None:
    """How the name spells this version, or None. A match inside a longer version does not count."""
    for start in re.finditer(r"(?<!\d)(?<!\d\.)\d", name):
        for separator in "._-":
            pattern = _VERSION.replace("[._-]", re.escape(separator), 1)
            found = re.compile(pattern, re.I | re.A).match(name, start.start())
            if not (found and is_same_version(found[0].replace(separator, "."), version)):
                continue
            prefix, suffix = name[: found.start()], name[found.end() :]
            ends_another = found[0].isdigit() and found[0] != version and re.search(r"\d", prefix)  # 1 in v2.0-rc1
            if not (ends_another or re.match(r"\.\d", suffix)):
                return Naming(prefix, separator, suffix)
    return None


def likely_naming(name: str) -> Naming | None:
    """Guess where a name has its version: the candidate with the most parts, or the last of those."""
    found = list(re.finditer(_VERSION, name, re.I | re.A))
    if not found:
        return None
    best = max(reversed(found), key=lambda match: len(re.findall(r"\d+", match[0])))
    separator = next((mark for mark in "._-" if mark in best[0]), ".")
    return Naming(name[: best.start()], separator, name[best.end() :])

"""Learn from CMake's trace what a project would download."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ...downloads import NOTE, Download, from_git
from ...places import MIRROR, place_of
from . import trace

_OF_INTEREST = ('"cmd":"FetchContent_', '"cmd":"ExternalProject_Add"', '"cmd":"CPMAddPackage"', '"args":["DOWNLOAD"')
_KEYWORD = re.compile(
    r"(GIT|URL|DOWNLOAD|UPDATE|SVN|HG|TLS|LOG|USES_TERMINAL|CMAKE|BUILD|INSTALL|TEST|CONFIGURE|HTTP|INACTIVITY)_[A-Z_]+"
    r"|[A-Z]+_(DIR|SUBDIR|REPOSITORY)|PATCH_COMMAND|PATCHES|NAME|URI|URL|VERSION|OPTIONS|SYSTEM|EXCLUDE_FROM_ALL|FORCE"
    r"|NO_CACHE|CUSTOM_CACHE_KEY|QUIET|PREFIX|DEPENDS|TIMEOUT|\w*FIND_PACKAGE\w*"
)

Details = dict[str, list[str]]  # the words after each keyword


class Requests(NamedTuple):
    declared: dict[str, Details]  # by name in lower case; NAME has the project's spelling
    needed: list[str]  # the names that the project went on to use, and did not find installed
    files: list[Download]  # from file(DOWNLOAD)


def _details(words: list[str]) -> Details:
    details: Details = {}
    values: list[str] = []
    for word in words:
        if _KEYWORD.fullmatch(word):
            values = details.setdefault(word, [])
        else:
            values.append(word)
    return {keyword: values for keyword, values in details.items() if values}


def read_requests(file: Path, root: Path) -> Requests:
    """Read a trace. `root` is the unpacked source, whose further sources count as downloaded."""
    requests, found = Requests({}, [], []), set()
    for command, words in trace.calls(file, *_OF_INTEREST):
        name, details = words[0].lower(), _details(words[1:])
        if command == "file":
            requests.files.extend(_file(words[1:], root))
        elif command == "cpmaddpackage":
            in_cpm = _details(words)
            if "PATCH_COMMAND" in in_cpm and "NAME" in in_cpm:  # CPM drops it when it is given a directory
                requests.declared.setdefault(f"cpm {in_cpm['NAME'][0].lower()}", in_cpm)
        elif command == "fetchcontent_makeavailable":
            requests.needed.extend(word.lower() for word in words)
        elif command == "fetchcontent_setpopulated" and not details:
            found.add(name)
        elif command in ("fetchcontent_declare", "fetchcontent_populate", "externalproject_add"):
            is_used = command != "fetchcontent_declare"
            if details and is_used:  # such a call ignores all declarations
                requests.declared[name] = {**details, "NAME": words[:1], "AT_ONCE": [command]}
            elif details:  # the first declaration wins
                requests.declared.setdefault(name, {**details, "NAME": words[:1]})
            if is_used:
                requests.needed.append(name)
    needed = [name for name in dict.fromkeys(requests.needed) if name in requests.declared and name not in found]
    own = {url for details in requests.declared.values() for url in details.get("URL", ())}  # FetchContent's calls
    return Requests(requests.declared, needed, [one for one in requests.files if one["download"] not in own])


def _hash(words: list[str]) -> Download:
    sha256 = next((word[7:].lower() for word in words if word.upper().startswith("SHA256=")), None)
    return {"sha256": sha256} if sha256 else {}


def _checked(download: Download, url: str) -> Download:
    needs_hash = url.startswith("http:") and "sha256" not in download
    return {**download, NOTE: "add its sha256"} if needs_hash else download


def _file(words: list[str], root: Path) -> list[Download]:
    url = re.sub(rf"^file://.*?/{re.escape(str(MIRROR))}/", "", words[0]) if words else ""
    if not url.startswith(("http://", "https://")) or (root / place_of(None, None, None, url)).is_file():
        return []
    return [_checked({"download": url, **_hash(words[1:])}, url)]


def as_download(details: Details) -> Download | None:
    """The `package.sources` entry for some content. None if it is local already, or is fetched in an unknown way."""
    name = {"fetch": details["NAME"][0]}
    if "GIT_REPOSITORY" in details:
        return {**name, **from_git(details["GIT_REPOSITORY"][0], details.get("GIT_TAG", ["master"])[0])}
    if not (url := next((url for url in details.get("URL", ()) if url.startswith(("http://", "https://"))), None)):
        return None
    if details.get("DOWNLOAD_NO_EXTRACT", ["no"])[0].upper() in ("1", "ON", "YES", "TRUE", "Y"):
        name["file"] = details.get("DOWNLOAD_NAME", [url.partition("?")[0].rpartition("/")[2]])[0]
    return _checked({**name, "url": url, **_hash(details.get("URL_HASH", []))}, url)


def missing(requests: Requests, supplied: Collection[str]) -> list[Download]:
    """What the project asked for and `package.sources` lacks. `supplied` has the names there, in lower case."""
    contents = (as_download(requests.declared[name]) for name in requests.needed if name not in supplied)
    return [*requests.files, *filter(None, contents)]

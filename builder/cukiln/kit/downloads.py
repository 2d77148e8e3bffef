"""Work out what a project would download, and print the lines of matrix.yaml that supply it."""

from __future__ import annotations

import configparser
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from . import KitError
from .description import WORK, Description
from .sources import further_sources

Download = dict[str, str]  # the keys of one entry of `package.sources`, and perhaps a NOTE
NOTE = "note"
MARK = "package.sources lacks: "  # starts each such line in a log, where cukiln finds it
WANTED = WORK / "wanted.json"  # what the build system asked for while it was configured

_PLAIN = re.compile(r"\w[\w./+=@~-]*(://[\w./+=@~-]*)?", re.ASCII)


def entry_line(download: Download) -> str:
    values = {key: re.sub(r"(?<=://)[^/?#]*:[^/?#]*@", "", value) for key, value in download.items() if key != NOTE}
    pairs = ", ".join(f"{key}: {_quoted(value)}" for key, value in values.items())
    return f"- {{{pairs}}}" + (f"  # {download[NOTE]}" if NOTE in download else "")


def _quoted(value: str) -> str:
    return value if _PLAIN.fullmatch(value) and value.lower() != "null" else json.dumps(value)


def from_git(url: str, revision: str | None) -> Download:
    """The keys for a repository at a commit, a tag or a branch, or at its default branch."""
    name = re.sub(r"^(origin|refs/(tags|heads))/", "", revision or "HEAD")
    return {"git": url, "commit" if re.fullmatch(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", name) else "tag": name}


def read_submodules(text: str) -> dict[str, dict[str, str]]:
    """The settings in a .gitmodules file, by each submodule's path."""
    sections = _sections("\n".join(map(str.strip, text.splitlines())))
    unquoted = ({key: value.strip('"') for key, value in section.items()} for section in sections.values())
    return {one["path"].rstrip("/"): one for one in unquoted if "path" in one and "url" in one}


def _sections(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, delimiters="=")
    with suppress(configparser.Error):  # keep whatever was read before the error
        parser.read_string(text)
    return {name: {key: str(value) for key, value in parser[name].items()} for name in parser.sections()}


def empty_submodules(root: Path, top: Path = Path(), commits: Mapping[str, str] = {}) -> Iterator[Download]:
    """The empty submodules of the tree at `root / top`, at any depth. `commits` has the commits that git recorded."""
    tree = root / top
    if not (tree / ".gitmodules").is_file():
        return
    for name, settings in read_submodules((tree / ".gitmodules").read_text("utf-8", "replace")).items():
        if not (tree / name).resolve().is_relative_to(tree.resolve()) or (tree / name).resolve() == tree.resolve():
            continue
        if (tree / name).is_dir() and any((tree / name).iterdir()):
            yield from empty_submodules(root, top / name, commits)
            continue
        commit = commits.get(str(top / name))
        note = "an empty submodule" + ("" if commit else "; the archive does not say which commit it should have")
        note += "; complete its URL, which is relative to the project's" if settings["url"].startswith(".") else ""
        branch = settings.get("branch", "").strip(".")
        yield {"into": str(top / name), **from_git(settings["url"], commit or branch), NOTE: note}


def missing_wraps(root: Path, project: Path, names: Iterable[str] | None = None) -> Iterator[Download]:
    """What Meson would download for the wraps of the project at `root / project`; with `names`, for those alone."""
    home = project / "subprojects"
    cache, wanted = home / "packagecache", None if names is None else {name.lower() for name in names}
    for wrap in sorted((root / home).glob("*.wrap")):
        sections = _sections(wrap.read_text("utf-8", "replace"))
        values = sections.get("wrap-file") or sections.get("wrap-git") or {}
        directory = values.get("directory", wrap.stem)
        if (wanted is not None and wrap.stem.lower() not in wanted) or (
            root / home / directory / "meson.build"
        ).exists():
            continue
        # Meson patches only what it takes from its cache.
        is_patched = any(key.startswith(("patch_", "diff_")) for key in values)
        if "url" in values and not (root / (into := (cache if is_patched else home) / directory)).exists():
            revision = values.get("revision", "head")
            yield {"into": str(into), **from_git(values["url"], None if revision.lower() == "head" else revision)}
        for part in ("source", "patch"):
            url, name, sha256 = (values.get(f"{part}_{key}") for key in ("url", "filename", "hash"))
            if url and name and not (root / cache / name).exists():
                yield {"file": str(cache / name), "url": url, **({"sha256": sha256} if sha256 else {})}


def refused_wraps(project: Path) -> Iterator[Download]:
    """The wraps that Meson failed to download. Its log names each one that it tried, up to the first required one."""
    log = WORK / "build/meson-logs/meson-log.txt"
    text = log.read_text("utf-8", "replace") if log.is_file() else ""
    if "wrap-based subproject downloading is disabled" in text.lower():
        words = set(re.findall(r"[\w.+-]+", text))
        named = [wrap.stem for wrap in project.glob("subprojects/*.wrap") if _wrap_names(wrap) & words]
        yield from missing_wraps(Path(), project, named or None)


def _wrap_names(wrap: Path) -> set[str]:
    """A wrap's own name, and those of what it provides."""
    provided = _sections(wrap.read_text("utf-8", "replace")).get("provide", {})
    return {wrap.stem, *provided, *re.findall(r"[\w.+-]+", " ".join(provided.values()))}


def report(description: Description) -> None:
    """Print the downloads whose absence may have made the build in this directory fail."""
    project = Path(description.options.get("subdirectory", "."))
    asked = json.loads(WANTED.read_bytes()) if WANTED.is_file() else []
    tops = [Path(), *(Path(one.place) for one in further_sources(description))]
    submodules = [one for top in tops for one in empty_submodules(Path(), top, description.options.get("absent", {}))]
    for line in dict.fromkeys(map(entry_line, [*asked, *refused_wraps(project), *submodules])):
        print(MARK + line, flush=True)


@contextmanager
def reported_on_failure(description: Description) -> Iterator[None]:
    try:
        yield
    except KitError:
        report(description)
        raise

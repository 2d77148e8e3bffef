"""Read a CMake project's files for its name, version, licence, archs and needs. None of it is run."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path

from cukiln.common.downloads import public_url
from cukiln.kit.arch import Arch
from cukiln.starter.draft import Draft, package_name
from cukiln.starter.names import known_names
from cukiln.starter.switches import turns_cuda_on

MAX_FILES = 2000
MAX_BYTES = 1 << 20  # read of each file

_COMMENT = re.compile(r'("(?>(?:[^"\\]|\\.)*)"?)|#\[\[.*?(?:\]\]|\Z)|#[^\n]*', re.DOTALL)
_COMMAND = re.compile(r'^[ \t]*(\w+)[ \t]*\(((?>(?:"[^"]*+"|[^()"])*))\)', re.MULTILINE)
# By the words that tell them apart, the most specific first.
_LICENCES = {
    "Apache-2.0": r"Apache License,? Version 2\.0",
    "MPL-2.0": r"Mozilla Public License,? Version 2\.0",
    "BSL-1.0": r"Boost Software License",
    "MIT": r"Permission is hereby granted, free of charge",
    "BSD-3-Clause": r"Redistribution and use in source and binary forms.*Neither the name",
    "BSD-2-Clause": r"Redistribution and use in source and binary forms",
}


def top_lists_file(directory: Path) -> Path | None:
    """Return the project's top CMakeLists.txt, which may be one level down, as in cpp/."""
    found = [path for pattern in ("CMakeLists.txt", "[!.]*/CMakeLists.txt") for path in sorted(directory.glob(pattern))]
    return found[0] if len(found) == 1 or (found and found[0].parent == directory) else None


def project_draft(directory: Path, top: Path, source: dict[str, str]) -> Draft:
    """Return a draft for the project in `directory`. `source` is its `package.source`."""
    commands = list(_commands(read_text(top)))
    others = islice((p for name in ("CMakeLists.txt", "*.cmake") for p in top.parent.rglob(name)), MAX_FILES)
    texts = [read_text(path) for path in sorted(others) if not _is_generated(path, directory)]
    everywhere = [command for text in texts for command in _commands(text)]
    title, *words = next((words for name, words in commands if name == "project" and words), [""])
    name = package_name(title or directory.resolve().name)
    settings = dict(pairwise(words))
    url = public_url(settings.get("HOMEPAGE_URL", ""))
    draft = Draft(
        {
            "name": name,
            "version": None,
            "source": source,
            "recipe": "cmake",
            "subdirectory": str(top.parent.relative_to(directory)) if top.parent != directory else None,
            "summary": " ".join(settings.get("DESCRIPTION", "").split()) or None,
            "license": find_licence(directory),
            "url": url if re.fullmatch(r"https?://[!-~]+", url) else None,
        },
        archs=_archs(commands),
        settings=dict.fromkeys(_cuda_switches(everywhere), "ON"),
        dependencies=set(known_names(_used(everywhere), name)),
    )
    draft.set_version(settings.get("VERSION", ""), stated_version(directory))
    doubts = {
        "no install() rule was found, and only installed files are packaged": all(
            n != "install" for n, _ in everywhere
        ),
        "the CMake files do not mention CUDA": not any("cuda" in text.lower() for text in texts),
    }
    draft.doubts += [note for note, holds in doubts.items() if holds]
    return draft


def read_text(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(MAX_BYTES)


def _is_generated(path: Path, top: Path) -> bool:
    parents = path.relative_to(top).parents[:-1]
    return any(parent.name.startswith(".") or (top / parent / "CMakeCache.txt").exists() for parent in parents)


def _commands(text: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each CMake command's name and arguments. Variables that the same file sets are expanded."""
    variables: dict[str, str] = {}
    for name, arguments in _COMMAND.findall(_COMMENT.sub(r"\1", text)):
        raw = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', arguments)]
        words = [re.sub(r"\$\{(\w+)\}", lambda match: variables.get(match[1], ""), word)[:500] for word in raw]
        if name.lower() == "set" and len(words) > 1:
            variables[words[0]] = words[1][:200]
        yield name.lower(), words


def stated_version(directory: Path) -> str:
    for name in ("VERSION", "VERSION.txt", "version.txt"):
        if text := read_text(directory / name).strip():
            return text
    metadata = read_text(directory / "PKG-INFO") + read_text(directory / "pyproject.toml")
    stated = re.search(r'(?im)^version *[:=] *"?(\d\S*)', metadata)
    return stated[1] if stated else ""


def find_licence(directory: Path) -> str | None:
    files = sorted(path for path in directory.iterdir() if re.match(r"LICEN[CS]E|COPYING", path.name, re.IGNORECASE))
    text = " ".join(read_text(files[0]).split())[:3000] if files else ""
    if stated := re.search(r"SPDX-License-Identifier: ([\w.+-]+)", text):
        return stated[1]
    return next((name for name, pattern in _LICENCES.items() if re.search(pattern, text, re.IGNORECASE)), None)


def _used(commands: list[tuple[str, list[str]]]) -> set[str]:
    """Return the linked libraries and the required packages, in lower case."""
    used = set()
    for name, words in commands:
        if name == "find_package" and "REQUIRED" in words:
            used.add(words[0].lower())
        linked = name == "target_link_libraries"
        used.update(word.lower().removeprefix("cuda::") for word in words[1:] if linked or word.startswith("CUDA::"))
    # The project's own targets, and those of its vendored code, are not dependencies.
    return used - {words[0].lower() for name, words in commands if name == "add_library" and words}


def _cuda_switches(commands: list[tuple[str, list[str]]]) -> list[str]:
    options = {words[0] for name, words in commands if name == "option" and words}
    return sorted(name for name in options if re.fullmatch(r"\w+", name, re.ASCII) and turns_cuda_on(name))


def _archs(commands: list[tuple[str, list[str]]]) -> list[str]:
    """Return the project's default archs, if it sets CMAKE_CUDA_ARCHITECTURES once, to a plain list."""
    lists = [words[1:] for name, words in commands if name == "set" and words[:1] == ["CMAKE_CUDA_ARCHITECTURES"]]
    if len(lists) == 1:
        with suppress(ValueError):
            listed = ";".join(lists[0]).partition(";CACHE")[0].split(";")
            return list(dict.fromkeys(Arch.of(arch).target for arch in listed))
    return []

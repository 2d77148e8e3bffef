"""The ways in which specs call %cmake: from any directory, with directories of their own, and followed by make."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from .recipe import BUILD

_TAKES_A_VALUE = ("-A", "-C", "-D", "-G", "-T", "-U", "--toolchain", "--install-prefix", "--preset", "--log-level")


def split_arguments(arguments: Sequence[str]) -> tuple[str | None, str | None, list[str]]:
    """The source directory and the build directory that CMake's arguments name, and the other arguments."""
    directories: dict[str, str] = {}
    others: list[str] = []
    words = iter(arguments)
    for word in words:
        if word.startswith(("-S", "-B")):
            directories[word[:2]] = word[2:] or next(words, "")
        elif word in _TAKES_A_VALUE:
            others += [word, next(words, "")]
        elif word == "." or (not word.startswith("-") and Path(word, "CMakeLists.txt").is_file()):
            directories["-S"] = word
        else:
            others.append(word)
    return directories.get("-S"), directories.get("-B"), others


def offer_build_directory(named: str | None, kit: list[str]) -> None:
    """Let the spec run make here or in the build directory, and find that directory by the name it gave."""
    if named and (link := Path(named)).resolve() not in (Path.cwd(), BUILD.resolve()):
        if link.is_dir() and not link.is_symlink() and not any(link.iterdir()):
            link.rmdir()
        if not os.path.lexists(link):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(BUILD.resolve())
    words = ["env", f"PYTHONPATH={os.environ.get('PYTHONPATH', '')}", *kit]
    run = f"cd {shlex.quote(str(Path.cwd()))} && {shlex.join(words)}".replace("$", "$$")
    rules = f'all:\n\t{run} build\ninstall:\n\t{run} install "$(DESTDIR)"\ntest:\n\t{run} test\n'
    for makefile in (Path("Makefile"), BUILD / "Makefile"):
        if not os.path.lexists(makefile):
            makefile.write_text(f".PHONY: all install test\n{rules}", encoding="utf-8")

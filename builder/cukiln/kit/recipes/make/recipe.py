"""Configure, build, stage and test a project that is built with make."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ... import KitError, PlanError
from ...compiler import toolkit, wrappers
from ...compiler.settings import Settings
from ...description import WORK, Description, Layout
from ...engine.parts import end_of_compiles
from ...engine.service import Engine, engine
from ...packaging import files
from ...process import check
from .. import project

_MAKEFILES = ("Makefile", "makefile", "GNUmakefile")
_FIXED_PATH = re.compile(
    r"(?m)^(\w+) :?= (?:(?:/usr/local|/opt)/cuda(?:-[\d.]+)?(/\S*)?|/usr/bin/(nvcc|gcc|g\+\+|cc|c\+\+)) *$"
)
_COMMAND = WORK / "make.json"  # from the build, for the tests


def arrange() -> None:
    """Do nothing: the source is used as it was unpacked."""


def plan(description: Description) -> dict[str, Any]:
    """An empty plan: make decides what is compiled, and only once it runs."""
    return {"units": [], "left_out": [], "promoted": []}


class Make(NamedTuple):
    """How make is called for this project."""

    source: Path
    variables: dict[str, str]
    places: dict[str, str]  # the variables that say where it installs

    def command(self, **more: str) -> list[str]:
        return ["make", "-C", str(self.source), *(f"{n}={v}" for n, v in (self.variables | more).items())]


def source_directory(description: Description) -> Path:
    return project.source_directory(description, [*_MAKEFILES, "configure", "configure.ac"])


def _places(layout: Layout) -> dict[str, str]:
    return {"prefix": f"/{layout.prefix}", "libdir": f"/{layout.libdir}"}


def configured(description: Description, layout: Layout, env: dict[str, str], has_script: bool) -> Make:
    """Work out how to call make.

    After a configure script the Makefile knows where to install; otherwise variables say.
    """
    places, own = _places(layout), description.options["make"]
    if not has_script:
        places |= dict.fromkeys(("PREFIX", "INSTALL_PREFIX"), places["prefix"])
    variables = {} if has_script else places
    plain = Make(source_directory(description), variables | own, places)
    return plain._replace(variables=variables | _redirected(rules(plain.command(), env)) | own)


def build(description: Description, layout: Layout, engine: Engine) -> None:
    options, source = description.options, source_directory(description)
    env = {"MAKEFLAGS": f"-j{engine.calls}", **wrappers.environment(description, engine.env)}
    has_script = False
    for step in configure_commands(description, layout, env):
        has_script = True
        check(step, cwd=source, env=env)
    make = configured(description, layout, env, has_script)
    _COMMAND.write_text(json.dumps(make.command()), encoding="utf-8")
    check([*make.command(), *options["targets"]], env=env)
    end_of_compiles()
    root = project.empty_root()
    if not files.replaces_install(description):
        if not has_target(rules(make.command(), env), "install"):
            raise KitError("the Makefile has no `install` target; list the files to package under package.install")
        files.make_usual_directories(root, layout)
        chosen = {name: options["make"].get(name, place) for name, place in make.places.items()}
        into = {"DESTDIR": str(root)} if _reads_destdir() else {name: f"{root}{at}" for name, at in chosen.items()}
        check([*make.command(**into), "-j1", "install"], env=env)
        files.tidy(root, layout)
    project.stage(description, layout)


def configure_commands(description: Description, layout: Layout, env: dict[str, str]) -> Iterator[list[str]]:
    """The commands that write the Makefile, if there is a configure script. Run each before asking for the next."""
    source, arguments = source_directory(description), description.options["configure"]
    script = source / "configure"
    if not script.is_file() and (source / "configure.ac").is_file():
        if not shutil.which("autoreconf"):
            raise PlanError(
                "the source has no configure script yet; add autoconf, automake, gnu-libtool to dependencies"
            )
        yield ["autoreconf", "--force", "--install"]
    if not script.is_file():
        if arguments:
            raise PlanError(f"options.configure is set, but the source has no {script}")
        return
    text = script.read_text(encoding="latin-1")
    # A script that was written by hand may refuse an option that it does not know.
    usual = {**_places(layout), "sysconfdir": "/etc", "localstatedir": "/var"}
    words = [f"--{name}={value}" for name, value in usual.items() if f"--{name}" in text]
    if re.search(r"--enable-cuda(?![\w-])", text):
        words.append("--enable-cuda")
    if with_cuda := re.search(r"--with-cuda(\[?=|(?![\w-]))", text):
        words.append(f"--with-cuda={env['CUDA_HOME']}" if with_cuda[1] else "--with-cuda")
    script.chmod(0o755)
    yield [*(() if text.startswith("#!") else ["sh"]), "./configure", *words, *arguments]


def rules(command: list[str], env: dict[str, str]) -> str:
    """Print make's rules and variables. The goal does not exist, so nothing is built."""
    query = [*command, "--print-data-base", "--question", "--no-builtin-rules", ".kit-no-goal"]
    return os.fsdecode(subprocess.run(query, env={**env, "LC_ALL": "C"}, capture_output=True, check=False).stdout)


def has_target(database: str, target: str) -> bool:
    return bool(re.search(rf"(?m)(?<!# Not a target:\n)^(?:{target}|%):(?!=)", database))


def _redirected(database: str) -> dict[str, str]:
    """New values for the variables that hard-code the path of a toolkit or a compiler, and so bypass the cell's."""
    home, launchers = toolkit.home(), toolkit.LAUNCHERS.absolute()
    compilers = {"nvcc": home / "bin/nvcc", **{name: launchers / name for name in ("gcc", "g++", "cc", "c++")}}
    found = (match.groups("") for match in _FIXED_PATH.finditer(database))
    return {name: str(compilers.get(compiler, f"{home}{inside}")) for name, inside, compiler in sorted(found)}


def _reads_destdir() -> bool:
    """Whether the Makefile uses DESTDIR. One that does not would install into the real prefix."""
    found = (path for name in ("*[Mm]akefile*", "*.mk", "*.mak", "[Mm]ake.*") for path in Path().rglob(name))
    return any(WORK not in path.parents and path.is_file() and b"DESTDIR" in path.read_bytes() for path in found)


def test(description: Description) -> None:
    command = json.loads(_COMMAND.read_text(encoding="utf-8"))
    with engine(Settings.of(description)) as running:  # make builds the tests only now
        env = wrappers.environment(description, running.env)
        target = next((name for name in ("check", "test") if has_target(rules(command, env), name)), None)
        if not target:
            raise KitError("`tests` is set, but the Makefile has neither a `check` nor a `test` target")
        check([*command, target], env=env)


def project_version(description: Description) -> str | None:
    """The version in autoconf's configure script. A plain Makefile states none."""
    script = project.text_of(Path(description.options.get("subdirectory", "."), "configure"))
    match = re.search(r"(?m)^PACKAGE_VERSION='(.+)'", script)
    return match[1] if match else None


def archs_hint(description: Description, directory: Path) -> str:
    return project.archs_hint("make")

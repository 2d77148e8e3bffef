"""Configure, build, stage and test a Meson project."""

from __future__ import annotations

import json
import shutil
from pathlib import Path
from typing import Any

from ... import KitError
from ...compiler import wrappers
from ...description import WORK, Description, Layout
from ...engine.parts import end_of_compiles
from ...engine.service import Engine
from ...packaging import files
from ...process import check
from .. import project

BUILD = WORK / "build"
_MACHINE = WORK / "machine.ini"


def arrange() -> None:
    """Do nothing: the source is used as it was unpacked."""


def plan(description: Description) -> dict[str, Any]:
    """An empty plan: Meson decides what is compiled, and only once it runs."""
    return {"units": [], "left_out": [], "promoted": []}


def setup_command(description: Description, layout: Layout, env: dict[str, str]) -> list[object]:
    options, source = description.options, project.source_directory(description, ["meson.build"])
    values = {
        "prefix": f"/{layout.prefix}",
        "libdir": layout.libdir.relative_to(layout.prefix),
        # Meson refuses `buildtype` beside either of the two options that it stands for.
        **({} if {"debug", "optimization"} & options["meson"].keys() else {"buildtype": "release"}),
        "default_library": "both" if options["static"] else "shared",
        "wrap_mode": "nodownload",
        **options["meson"],
    }
    # Left to find nvcc itself, Meson puts ccache in front of it.
    _MACHINE.write_text(f"[binaries]\ncuda = {env['NVCC']!r}\n", encoding="utf-8")
    defines = [f"-D{name}={value}" for name, value in values.items()]
    return ["meson", "setup", "--native-file", _MACHINE.absolute(), *defines, BUILD, source]


def build(description: Description, layout: Layout, engine: Engine) -> None:
    options, env = description.options, wrappers.environment(description, engine.env)
    shutil.rmtree(BUILD, ignore_errors=True)
    check(setup_command(description, layout, env), env=env)
    check(["meson", "compile", "-C", BUILD, "-j", engine.calls, *options["targets"]], env=env)
    end_of_compiles()
    root = project.empty_root()
    if not files.replaces_install(description):
        check(["meson", "install", "-C", BUILD, "--no-rebuild"], env={**env, "DESTDIR": str(root)})
    project.stage(description, layout, BUILD)
    if options["tests"]:  # now, while the engine runs
        check(["ninja", "-C", BUILD, "-j", engine.calls, "meson-test-prereq"], env=env)


def test(description: Description) -> None:
    if not json.loads((BUILD / "meson-info/intro-tests.json").read_text(encoding="utf-8")):
        raise KitError("`tests` is set, but the project has no test; set the option that turns them on")
    check(["meson", "test", "-C", BUILD, "--no-rebuild", "--print-errorlogs"])


def project_version(description: Description) -> str | None:
    return str(json.loads(project.text_of(BUILD / "meson-info/intro-projectinfo.json") or "{}").get("version", ""))


def archs_hint(description: Description, directory: Path) -> str:
    return project.archs_hint("meson")

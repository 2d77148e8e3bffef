"""Plan, compile, link and stage CUTLASS."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path
from typing import Any

from ..description import WORK, Description, Layout, flags, tool
from ..nvcc import toolkit_options
from ..process import check
from ..stage import place
from ..steps import run_steps
from . import glue, tree
from .graph import Graph, abi_version
from .tree import arrange

__all__ = ["arrange", "build", "plan"]


def plan(description: Description) -> dict[str, Any]:
    graph = Graph(description)
    selection = graph.selection
    return {
        "units": [
            {"name": Path(unit.source).name, "archs": list(map(str, unit.archs)), "kernels": unit.kernels}
            for unit in selection.units
        ],
        "left_out": selection.left_out,
        "promoted": selection.promoted,
        "steps": graph.steps,
    }


def build(description: Description, layout: Layout, cores: int, memory: int) -> None:
    graph = Graph(description)
    run_steps(graph.steps, cores, memory)
    library = _link_library(description, layout, "runtime", "libcutlass", graph.objects["library"], [])
    place("devel", layout.libdir / "libcutlass.so").symlink_to(f"libcutlass.so.{abi_version(description)}")
    if "reference" in graph.objects:
        _link_library(description, layout, "reference", "libcutlass_reference", graph.objects["reference"], [library])
    if "profiler" in graph.objects:
        profiler = place("profiler", layout.prefix / "bin/cutlass_profiler")
        _link(description, profiler, graph.objects["profiler"], [library, "-pie", "-Wl,--wrap=cudaMalloc"])
    if description.options["static"]:
        _archive(place("static", layout.libdir / "libcutlass.a"), graph.objects["library"])
    _stage_devel(description, layout)
    listing = place("runtime", layout.prefix / "share/doc" / description.name / "kernels.txt")
    listing.write_text("".join(f"{name}\n" for name in graph.selection.kernels))


def _named(objects: dict[str, Path]) -> str:
    """A response file of the objects, under names that do not depend on their cache keys."""
    directory = WORK / "objects"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    for name, file in objects.items():
        os.link(file, directory / name)
    (directory / "list").write_text("".join(f"{directory / name}\n" for name in sorted(objects)))
    return f"@{directory / 'list'}"


def _link(description: Description, output: Path, objects: dict[str, Path], more: list[object]) -> None:
    print(f"LINK {output.name}", file=sys.stderr, flush=True)
    cudart = "-lcudart" if description.options["cudart"] == "shared" else "-lcudart_static"
    command = [tool("CXX", "g++"), *flags("LDFLAGS"), "-Wl,--build-id=sha1,--as-needed,-z,defs", "-o", output]
    check([*command, _named(objects), *more, *toolkit_options(), cudart, "-lcuda", "-ldl", "-lrt", "-pthread"])


def _link_library(
    description: Description, layout: Layout, component: str, stem: str, objects: dict[str, Path], needs: list[Path]
) -> Path:
    soname = f"{stem}.so.{abi_version(description)}"
    library = place(component, layout.libdir / f"{stem}.so.{description.version}")
    _link(description, library, objects, [*needs, "-shared", f"-Wl,-soname,{soname}"])
    if library.name != soname:
        library.with_name(soname).symlink_to(library.name)
    return library


def _archive(output: Path, objects: dict[str, Path]) -> None:
    check([tool("AR", "ar"), "rcsD", output, _named(objects)])


def _stage_devel(description: Description, layout: Layout) -> None:
    for headers in tree.PUBLIC_HEADERS:
        shutil.copytree(
            headers,
            place("devel", layout.prefix / "include"),
            ignore=shutil.ignore_patterns("*.in", "*.orig", "__pycache__"),
            copy_function=shutil.copyfile,
            dirs_exist_ok=True,
        )
    to_prefix = os.path.relpath(layout.prefix, layout.libdir)
    version = description.version
    texts = {
        "pkgconfig/cutlass.pc": glue.PKG_CONFIG.format(
            to_prefix=f"../{to_prefix}", cuda=description.cuda, version=version
        ),
        "cmake/NvidiaCutlass/NvidiaCutlassConfig.cmake": glue.CMAKE_CONFIG.format(to_prefix=to_prefix),
        "cmake/NvidiaCutlass/NvidiaCutlassConfigVersion.cmake": glue.CMAKE_VERSION.format(version=version),
    }
    for name, text in texts.items():
        place("devel", layout.libdir / name).write_text(text)

"""Plan, compile, link and stage CUTLASS."""

from __future__ import annotations

import os
import re
import shutil
import sys
from pathlib import Path
from typing import Any

from ...compiler.nvcc import toolkit_options
from ...description import WORK, Description, Layout, flags, tool
from ...engine.parts import end_of_compiles
from ...engine.service import Engine
from ...packaging.stage import place
from ...process import check
from .. import project
from . import glue, tree
from .compiles import Compiler, abi_version, list_compiles
from .tree import arrange, write_source
from .units import select

__all__ = ["archs_hint", "arrange", "build", "plan", "project_version"]


def plan(description: Description) -> dict[str, Any]:
    selection = select(description)
    return {
        "units": [
            {"name": Path(unit.source).name, "archs": list(map(str, unit.archs)), "kernels": unit.kernels}
            for unit in selection.units
        ],
        "left_out": selection.left_out,
        "promoted": selection.promoted,
        "seconds": sum(one.seconds for one in list_compiles(description, selection)),
    }


def build(description: Description, layout: Layout, engine: Engine) -> None:
    selection = select(description)
    compiles = Compiler(description, engine).run_all(list_compiles(description, selection))
    end_of_compiles()
    objects = {binary: [one.object for one in compiles if one.binary == binary] for binary, _ in compiles}
    library = _link_library(description, layout, "runtime", "libcutlass", objects["library"], [])
    place("devel", layout.libdir / "libcutlass.so").symlink_to(f"libcutlass.so.{abi_version(description)}")
    if "reference" in objects:
        _link_library(description, layout, "reference", "libcutlass_reference", objects["reference"], [library])
    if "profiler" in objects:
        profiler = place("profiler", layout.prefix / "bin/cutlass_profiler")
        _link(description, profiler, objects["profiler"], [library, "-pie", "-Wl,--wrap=cudaMalloc"])
    if "checker" in objects:
        checker = place("checker", layout.prefix / "bin/cutlass_checker")
        _link(description, checker, objects["checker"], [library, "-pie"])
    if description.options["static"]:
        _archive(place("static", layout.libdir / "libcutlass.a"), objects["library"])
    _stage_devel(description, layout)
    listing = place("runtime", layout.prefix / "share/doc" / description.name / "kernels.txt")
    listing.write_text("".join(f"{name}\n" for name in selection.kernels))


def _listed(objects: list[Path]) -> str:
    """A response file of the objects."""
    file = WORK / "objects.list"
    file.write_text("".join(f"{path}\n" for path in sorted(objects)))
    return f"@{file}"


def _link(description: Description, output: Path, objects: list[Path], more: list[object]) -> None:
    print(f"LINK {output.name}", file=sys.stderr, flush=True)
    cudart = "-lcudart" if description.options["cudart"] == "shared" else "-lcudart_static"
    command = [tool("CXX", "g++"), *flags("LDFLAGS"), "-Wl,--build-id=sha1,--as-needed,-z,defs", "-o", output]
    command += ["-T", write_source("layout", ".ld", glue.LINKER_SCRIPT)]
    check([*command, _listed(objects), *more, *toolkit_options(), cudart, "-lcuda", "-ldl", "-lrt", "-pthread"])


def _link_library(
    description: Description, layout: Layout, component: str, stem: str, objects: list[Path], needs: list[Path]
) -> Path:
    soname = f"{stem}.so.{abi_version(description)}"
    library = place(component, layout.libdir / f"{stem}.so.{description.version}")
    _link(description, library, objects, [*needs, "-shared", f"-Wl,-soname,{soname}"])
    if library.name != soname:
        library.with_name(soname).symlink_to(library.name)
    return library


def _archive(output: Path, objects: list[Path]) -> None:
    check([tool("AR", "ar"), "rcsD", output, _listed(objects)])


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


def project_version(description: Description) -> str | None:
    header = project.text_of(Path("include/cutlass/version.h"))
    return ".".join(re.findall(r"(?m)^#define CUTLASS_(?:MAJOR|MINOR|PATCH) (\d+)", header))


def archs_hint(description: Description, directory: Path) -> str:
    """The recipe writes the arch flags itself, so only the matrix can have added others."""
    return "remove any -arch or -gencode from options.nvcc_flags"

"""A cell as a package: its names, its dependencies and its build description. Templates see this as `variant`."""

import re

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from cukiln.common.downloads import public_url
from cukiln.common.versions import package_version
from cukiln.kit.driver import DRIVER_LIBRARY
from cukiln.matrix import facts
from cukiln.matrix.model import Cell, Package
from cukiln.matrix.values import Requires
from cukiln.recipes import dependencies, recipe_for
from cukiln.render.kinds import kind_of
from cukiln.render.needs import export_signs


class Variant(Struct, frozen=True, kw_only=True):
    name: str  # of the runtime package
    version: str  # 1.0~rc1, where upstream says 1.0rc1
    summary: str
    description: str
    license: str
    url: str | None
    cuda_suffix: str  # 12-9, as NVIDIA's packages spell it
    components: dict[str, str]
    build_requires: tuple[str, ...]  # the distro's and NVIDIA's packages
    requires: dict[str, tuple[str, ...]]  # what the matrix adds, by component
    cxx: str
    auto_provides: bool
    sonames: dict[str, tuple[str, ...]]  # by the component that holds them
    distro_debuginfo: bool  # whether the distro's rpm macros decide on a -debuginfo package
    driver_library: str = DRIVER_LIBRARY  # a regular expression


def variant_name(package: Package, cell: Cell) -> str:
    """CUDA release and arch set are in the name, so no variant is ever an upgrade of another."""
    arch_set = "" if cell.arch_set == "default" else f"-{cell.arch_set}"
    return kind_of(cell).name(f"{package.name}-cuda{cell.cuda}{arch_set}")


def _distro_debuginfo(package: Package, cell: Cell, own_template: bool) -> bool:
    """A template of the user's may replace the blocks that this needs."""
    if cell.target.family not in ("el", "fedora", "amzn") or cell.options.debuginfo is False:
        return False
    return bool(package.spec) or not (cell.options.debuginfo or own_template)


def _spelled(requires: Requires | None, cell: Cell) -> tuple[str, ...]:
    """The requirements for the cell's kind of package, in its syntax."""
    kind, spelled = cell.target.format, []
    for text in (text for key, texts in (requires or {}).items() if key in ("all", kind) for text in texts):
        name, *bound = re.split(r" *([<>]?=|[<>]) *", text.replace("{cuda}", cell.cuda.replace(".", "-")))
        if bound and kind == "deb":
            bound = [f"({bound[0] * 2 if bound[0] in ('<', '>') else bound[0]} {bound[1]})"]
        spelled.append(" ".join([name, *bound]))
    return tuple(spelled)


def make_variant(package: Package, cell: Cell, own_template: bool = False) -> Variant:
    recipe, distro, suffix = recipe_for(package), cell.target, cell.cuda.replace(".", "-")
    about = recipe.about(package)
    compiler, cxx = kind_of(cell).compiler, "g++"
    if (gcc := distro.gcc_for(cell.toolkit, cell.options.gcc)) and gcc != distro.gcc:
        compiler, cxx = distro.compat_package.format(gcc), distro.compat_cxx.format(gcc)
    names = [name for needed in dependencies(package, cell) for name in needed.requirements(distro, cell.cuda)]
    generations = {arch.capability // 10 for arch in cell.archs}
    return Variant(
        name=variant_name(package, cell),
        version=package_version(package.version),
        summary=package.summary or about.summary,
        description=package.description or about.description,
        license=package.license or about.license,
        url=public_url(package.url) if package.url else about.url,
        cuda_suffix=suffix,
        components=recipe.components(cell) | ({"debuginfo": "Debug information"} if cell.options.debuginfo else {}),
        build_requires=(compiler, "binutils", distro.python, *names),
        requires={
            "runtime": _spelled(cell.options.requires, cell),
            "devel": _spelled(cell.options.devel_requires, cell),
        },
        cxx=cxx,
        # A build for one GPU generation is installed by name only.
        auto_provides=len(generations) > 1 if cell.options.auto_provides is None else cell.options.auto_provides,
        sonames=recipe_for(package).sonames(package, cell),
        distro_debuginfo=_distro_debuginfo(package, cell, own_template),
    )


def debug_description(package: Package, cell: Cell) -> dict[str, object]:
    """build-debuginfo.json. Under a packager's own spec it is rpm that splits the binaries, so CMake must not strip."""
    cmake = {"CMAKE_STRIP": "/bin/true", **(cell.options.cmake or {})} if package.spec else cell.options.cmake
    return build_description(package, replace(cell, options=replace(cell.options, debuginfo=True, cmake=cmake)))


def build_description(package: Package, cell: Cell) -> dict[str, object]:
    """build.json, which the kit reads."""
    options = cell.options
    return {
        "recipe": package.recipe,
        "name": variant_name(package, cell),
        "version": package.version,
        "cuda": cell.cuda,
        "archs": [str(arch) for arch in cell.archs],
        "shared_memory": facts.shared_memory(),
        "options": {
            "cudart": options.cudart or "static",
            "debuginfo": bool(options.debuginfo),
            "keep_native": bool(options.keep_native),
            "nvcc_flags": options.nvcc_flags or (),
            "sonames": [name for names in recipe_for(package).sonames(package, cell).values() for name in names],
            "export_signs": export_signs(package, cell, variant_name(package, cell)),
            "waivers": to_builtins(package.waivers),  # the kit ignores them, but a change must make the cell stale
            **({"replace_archs": True} if package.spec and options.replace_archs else {}),
            **({"own_spec": True} if package.spec and cell.target.format == "rpm" else {}),
            **recipe_for(package).kit_options(package, cell),
        },
    }

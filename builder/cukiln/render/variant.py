"""A cell as a package: its names, its dependencies and its build description. Templates see this as `variant`."""

import re

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from cukiln.common.downloads import public_url
from cukiln.common.versions import package_version
from cukiln.kit.driver import DRIVER_LIBRARY
from cukiln.kit.options import Options, Packaging
from cukiln.matrix import facts, libraries
from cukiln.matrix.model import Cell, Package
from cukiln.matrix.mpi import LIBRARIES as MPI_LIBRARIES
from cukiln.matrix.mpi import find_mpi
from cukiln.recipes import dependencies, recipe_for
from cukiln.render.headers import header_packages
from cukiln.render.kinds import kind_of, lists_libraries
from cukiln.render.layout import Layout, make_layout
from cukiln.render.native import keeps_native
from cukiln.render.needs import export_signs
from cukiln.render.relations import Relations, full_version, relations, spelled

_HOLDS = {"tools": "Programs", "doc": "Documentation", "data": "Data files", "static": "Static libraries"}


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
    full_version: str  # with the epoch and the release
    summaries: dict[str, str]  # of the subpackages
    relations: dict[str, Relations]  # by component
    layout: Layout
    exclusive_name: str  # the virtual package through which the variants of one prefix conflict
    unrequired: str  # a regular expression of the libraries that rpm must not require by their sonames
    debian_libraries: str  # lines of a soname and its package, where the build may need them
    driver_library: str = DRIVER_LIBRARY  # a regular expression


def variant_name(package: Package, cell: Cell) -> str:
    """A variant's package name. It contains the CUDA release and arch set, so no variant is an upgrade of another."""
    arch_set = "" if cell.arch_set == "default" else f"-{cell.arch_set}"
    return kind_of(cell).name(f"{package.name}-cuda{cell.cuda}{arch_set}")


def _distro_debuginfo(package: Package, cell: Cell, own_template: bool) -> bool:
    """Whether the distro's macros decide on -debuginfo.

    Not with a user's template, which may replace the blocks for it.
    """
    if cell.target.family not in ("el", "fedora", "amzn") or cell.options.debuginfo is False:
        return False
    return bool(package.spec) or not (cell.options.debuginfo or own_template)


def _components(package: Package, cell: Cell) -> dict[str, str]:
    """The subpackages, with what each holds."""
    further = (rule.package for rule in package.files if rule.package and rule.package != "runtime")
    components = recipe_for(package).components(cell)
    components |= {name: _HOLDS.get(name, f"The {name} files") for name in further if name not in components}
    return components | ({"debuginfo": "Debug information"} if cell.options.debuginfo else {})


def _requires(package: Package, cell: Cell) -> dict[str, tuple[str, ...]]:
    requires = {name: spelled(one.requires, package, cell) for name, one in package.subpackages.items()}
    requires["devel"] = (*spelled(cell.options.devel_requires, package, cell), *requires.get("devel", ()))
    mpi = find_mpi(package.dependencies, cell.target)
    by_name = [mpi.package] if mpi and mpi.package else []
    return requires | {"runtime": (*spelled(cell.options.requires, package, cell), *by_name)}


def _exclusive_name(package: Package, cell: Cell, layout: Layout) -> str:
    place = re.sub(r"[^a-z0-9.+]+", "-", layout.prefix.lower()) if layout.has_own_prefix else ""
    return kind_of(cell).name(f"{package.name}-variant{place}")


def make_variant(package: Package, cell: Cell, own_template: bool = False) -> Variant:
    recipe, distro, suffix = recipe_for(package), cell.target, cell.cuda.replace(".", "-")
    about = recipe.about(package)
    compiler, cxx = kind_of(cell).compiler, "g++"
    if (gcc := distro.gcc_for(cell.toolkit, cell.options.gcc)) and gcc != distro.gcc:
        compiler, cxx = distro.compat_package.format(gcc), distro.compat_cxx.format(gcc)
    names = [one for needed in dependencies(package, cell) for one in needed.requirements(distro, cell.cuda)]
    generations = {arch.capability // 10 for arch in cell.archs}
    name, components = variant_name(package, cell), _components(package, cell)
    layout = make_layout(package, cell, name)
    summaries = {component: one.summary for component, one in package.subpackages.items() if one.summary}
    # A build for one GPU generation, or one that the loader does not find by itself, is installed by name only.
    auto_provides = len(generations) > 1 and not layout.has_own_prefix
    return Variant(
        name=name,
        version=package_version(package.version),
        summary=package.summary or about.summary,
        description=package.description or about.description,
        license=package.license or about.license,
        url=public_url(package.url) if package.url else about.url,
        cuda_suffix=suffix,
        components=components,
        build_requires=(compiler, "binutils", distro.python, *names),
        requires=_requires(package, cell),
        cxx=cxx,
        auto_provides=auto_provides if cell.options.auto_provides is None else cell.options.auto_provides,
        sonames=recipe_for(package).sonames(package, cell),
        distro_debuginfo=_distro_debuginfo(package, cell, own_template),
        full_version=full_version(package, cell),
        summaries={one: summaries.get(one, f"{holds} for {name}") for one, holds in components.items()},
        relations=relations(package, cell, components),
        layout=layout,
        exclusive_name=_exclusive_name(package, cell, layout),
        unrequired=f"({DRIVER_LIBRARY}|{MPI_LIBRARIES})" if layout.mpi_libdir else DRIVER_LIBRARY,
        debian_libraries=libraries.debian_relations(distro.known_id) if lists_libraries(package, cell) else "",
    )


def debug_description(package: Package, cell: Cell) -> dict[str, object]:
    """build-debuginfo.json. With a packager's own spec, rpm splits the binaries, so CMake must not strip them."""
    cmake = {"CMAKE_STRIP": "/bin/true", **(cell.options.cmake or {})} if package.spec else cell.options.cmake
    return build_description(package, replace(cell, options=replace(cell.options, debuginfo=True, cmake=cmake)))


def _packaging(package: Package, cell: Cell) -> Packaging:
    """What the kit needs in order to turn the installed files into packages."""
    layout, mpi = make_layout(package, cell, variant_name(package, cell)), find_mpi(package.dependencies, cell.target)
    declared = relations(package, cell, package.subpackages).values()
    return {
        "stem": package.name,
        "format": cell.target.format,
        "rules": to_builtins(package.files),
        "conflicts": [one.split()[0] for some in declared for one in (*some.conflicts, *some.obsoletes)],
        "header_packages": header_packages(package, cell),
        "names_requires": bool(package.spec or _requires(package, cell)["devel"]),
        "carry": cell.options.carry or (),
        "never_carried": libraries.everywhere() if cell.options.carry else (),
        "renamed_libraries": mpi.renamed if mpi else {},
        "mpi_libdir": layout.mpi_libdir,
    }


def _with_run_paths(options: Options, package: Package, cell: Cell) -> Options:
    """Add the run-path flags to the matrix's own LDFLAGS, which replace the distro's and would otherwise drop them."""
    env, flags = options.get("env", {}), make_layout(package, cell, variant_name(package, cell)).link_flags
    if not flags or "LDFLAGS" not in env:
        return options
    return options | {"env": {**env, "LDFLAGS": " ".join([env["LDFLAGS"], *flags])}}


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
            "keep_native": keeps_native(options),
            "nvcc_flags": options.nvcc_flags or (),
            "sonames": [name for names in recipe_for(package).sonames(package, cell).values() for name in names],
            "export_signs": export_signs(package, cell, variant_name(package, cell)),
            **({"install": package.install} if package.install else {}),
            "packaging": _packaging(package, cell),
            "waivers": to_builtins(package.waivers),
            **({"replace_archs": True} if package.spec and options.replace_archs else {}),
            **({"own_spec": True} if package.spec and cell.target.format == "rpm" else {}),
            **_with_run_paths(recipe_for(package).kit_options(package, cell), package, cell),
        },
    }

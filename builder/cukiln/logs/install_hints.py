"""Name the package that has what a build misses, as the log's platform calls it."""

from collections.abc import Collection

from cukiln.logs.missing import missing_thing
from cukiln.matrix.providers import Provider, Sort, provider_of

_NOT_LINUX = ("windows", "mingw", "macos")
# These name packages in their own ways, which the table does not have.
_OWN_NAMES = ("nix", "spack", "portage", "makepkg")
_FILES: dict[Sort, str] = {"header": "{}", "library": "lib{}.so", "pkgconfig": "{}.pc", "program": "bin/{}"}
_WHERE_ELSE: dict[Sort, str] = {
    "header": "If it is installed, the include path lacks its directory.",
    "library": "If it is installed elsewhere, give the linker its directory with -L.",
    "cmake": "If it is installed elsewhere, add its prefix to CMAKE_PREFIX_PATH.",
    "pkgconfig": "If it is installed elsewhere, add the directory of its .pc file to PKG_CONFIG_PATH.",
}


def install_hint(text: str, paragraph: str, systems: Collection[str]) -> str | None:
    """`paragraph` is the error's text with the lines that continue it."""
    is_cmake = "CMake" in text or text.endswith(":") or "Could not find a" in text or "Target " in text
    if not (missing := missing_thing(text) or (missing_thing(paragraph) if is_cmake else None)):
        return None
    sort, name = missing
    provider = provider_of(sort, name)
    if "cukiln" in systems:
        return _in_matrix(provider) if provider else _unknown_in_matrix(sort, name)
    if "rpm" in systems:
        return _in_spec(sort, name, provider)
    if any(system in systems for system in (*_NOT_LINUX, *_OWN_NAMES)):
        return _elsewhere(sort, name, systems)
    if not provider:
        return _unknown_on_linux(sort, name, systems)
    rpm, deb = (package.format(cuda="X-Y") for package in (provider.rpm, provider.deb))
    if "conda" in systems:
        return f"conda-forge has {name} in {provider.conda}: add that to {{dependencies}}."
    if "deb" in systems:
        return f"{name} comes with {deb}: add that to Build-Depends."
    package = deb if "debian" in systems else f"{deb} (Debian, Ubuntu) or {rpm} (Fedora, EL)"
    origin = ", from NVIDIA's repository" if "X-Y" in rpm or provider.known in ("cudnn", "nccl") else ""
    place = ": add that to {dependencies}" if any(one in systems for one in ("container", "github")) else ""
    return f"{name} comes with {package}{origin}{place}. {_WHERE_ELSE.get(sort, '')}".rstrip()


def _in_matrix(provider: Provider) -> str:
    if provider.known:
        return f"Add {provider.known} to `package.dependencies` in matrix.yaml."
    entry = ", ".join(f'{key}: "{name}"' for key, name in zip(("conda", "rpm", "deb"), provider[:3], strict=True))
    return f"Add {{{entry}}} to `package.extra_dependencies` in matrix.yaml."


def _unknown_in_matrix(sort: Sort, name: str) -> str:
    own = " If the project expects it in a submodule or a download, that goes under `package.sources`."
    return (
        "The build sees none of this machine's packages. Name the one that has "
        f"{name} under `package.extra_dependencies` in matrix.yaml.{own if sort in ('header', 'cmake') else ''}"
    )


def _in_spec(sort: Sort, name: str, provider: Provider | None) -> str:
    if provider:
        return f"{name} comes with {provider.rpm.format(cuda='X-Y')}: add that to BuildRequires."
    if sort == "pkgconfig":
        return f"Add `BuildRequires: pkgconfig({name})`, which dnf resolves to the package that has it."
    if sort == "cmake":
        return f"Add its -devel package to BuildRequires; one that ships a CMake file also provides cmake({name})."
    file = _FILES[sort].format(name)
    return f"Unless the project makes it, `dnf provides '*/{file}'` names the package for BuildRequires."


def _unknown_on_linux(sort: Sort, name: str, systems: Collection[str]) -> str | None:
    if sort == "cmake":
        return _elsewhere(sort, name, systems)
    if "debian" not in systems and "deb" not in systems:
        return _WHERE_ELSE.get(sort) if sort != "header" else None
    return f"Unless the project makes it, `apt-file search {_FILES[sort].format(name)}` names the package that has it."


def _elsewhere(sort: Sort, name: str, systems: Collection[str]) -> str | None:
    if any(system in systems for system in _OWN_NAMES):
        return f"Unless the project makes it, add the package that has {name} to {{dependencies}}."
    if sort == "cmake" and "windows" in systems:
        return (
            f"CMake searches few places on Windows. Add the prefix of {name} to CMAKE_PREFIX_PATH, or, if vcpkg has "
            "installed it, set CMAKE_TOOLCHAIN_FILE to vcpkg's scripts/buildsystems/vcpkg.cmake."
        )
    return None

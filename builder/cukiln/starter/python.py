"""Read a Python project's files: whether it builds CUDA code into a module, and what its wheels need. None is run."""

import ast
import configparser
import re
import sys
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from email.parser import HeaderParser
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cukiln.kit.probe import ARCH_NAME
from cukiln.matrix.facts import known_dependencies
from cukiln.starter import arch_variable
from cukiln.starter.draft import Draft, package_name
from cukiln.starter.names import known_names, owners
from cukiln.starter.project import MAX_FILES, find_licence, read_text, top_lists_file
from cukiln.starter.switches import turns_cuda_on

PYTHONS = ("3.11", "3.12", "3.13")
_OTHER_PYTHONS = ("3.14", "3.10", "3.9")  # for a project that takes none of those

_COMPILES_CUDA = re.compile(r"""CUDAExtension|\.cu["']|\bnvcc\b""")
_DELEGATES = re.compile(r"(?i)cmake|skbuild|scikit.build|meson")
_CMAKE = re.compile(r"(?i)cmake|skbuild|scikit.build")
# Plug-ins that take the version, and often the list of files, from git; and a setup.py that runs git itself.
_USES_GIT = re.compile(r"(?i)setuptools.(scm|git)|hatch.vcs|versioneer|versioningit|dunamai|dynamic.versioning|\bpbr\b")
_RUNS_GIT = re.compile(r"""["']git(["']\s*,| (describe|rev-parse|log|submodule)\b)""")
_NEEDS_PYTHON = re.compile(r"(?i)(find_package\s*\(\s*(python|pybind11|nanobind)|.*\bimport\('python'\))")
_EXPORTS = re.compile(r"(?i)install\s*\([^)]*(\bEXPORT\b|PUBLIC_HEADER|include|\.h(pp)?\b)|install_headers|pkgconfig")
_USES_TORCH = re.compile(r"torch\.utils\b|(?i:find_package\s*\(\s*torch\b)")
_NOT_ITS_OWN = re.compile(r"(?i)third.?party|3rdparty|extern(al)?|vendor|deps|tests?|examples?|bench\w*|build|\..*")
# A module's name need not be its package's, and a guess might install a stranger's package.
_PLAINLY_NAMED = ("cffi", "cmake", "jinja2", "nanobind", "ninja", "numpy", "packaging", "psutil", "pybind11", "wheel")
DISTRIBUTIONS = {"Cython": "cython", "setuptools_scm": "setuptools-scm", "skbuild": "scikit-build", "yaml": "pyyaml"}
DISTRIBUTIONS |= {name: name for name in _PLAINLY_NAMED}
_ALWAYS_THERE = {"distutils", "pkg_resources", "setuptools", "torch", *sys.stdlib_module_names}
_VARIABLE = re.compile(
    r"""(?:getenv|environ\.get)\(\s*["'](\w+)["'](?:,\s*["']([^"']*)["'])?\s*\)(?:\s*==\s*["'](\w+))?"""
)


class _Files(NamedTuple):
    """The files that describe a Python project."""

    directory: Path
    pyproject: dict[str, Any]
    setup: str

    @classmethod
    def read(cls, directory: Path) -> "_Files":
        pyproject = {}
        with suppress(tomllib.TOMLDecodeError):
            pyproject = tomllib.loads(read_text(directory / "pyproject.toml"))
        return cls(directory, pyproject, read_text(directory / "setup.py"))

    def value(self, table: str, key: str) -> object:
        values = self.pyproject.get(table)
        return values.get(key) if isinstance(values, dict) else None

    def metadata(self, in_pyproject: str, in_setup: str, in_metadata: str) -> str:
        """Return a metadata field from the first file that gives it as a literal string."""
        settings = configparser.ConfigParser(interpolation=None, strict=False)
        with suppress(configparser.Error):
            settings.read_string(read_text(self.directory / "setup.cfg"))
        call = self.setup[self.setup.rfind("setup(") :]
        keyword = re.search(rf"""\b{in_setup}\s*=\s*(?:["']([^"'\n]*)["']|(\w+))\s*[,)]""", call)
        constant = keyword and keyword[2] and re.search(rf"""(?m)^{keyword[2]}\s*=\s*["'](.*)["']$""", self.setup)
        stated = (
            self.value("project", in_pyproject),
            HeaderParser().parsestr(read_text(self.directory / "PKG-INFO"))[in_metadata],
            constant[1] if constant else keyword and keyword[1],
            *(settings.get(section, in_setup, fallback="") for section in ("metadata", "options")),
        )
        return next((value for value in stated if value and isinstance(value, str)), "")

    def own(self, *patterns: str) -> Iterator[Path]:
        """Yield the files that match the patterns, except in tests and vendored code."""
        found = (path for pattern in patterns for path in sorted(self.directory.rglob(pattern)))
        own = (p for p in found if not any(map(_NOT_ITS_OWN.fullmatch, p.relative_to(self.directory).parts[:-1])))
        return islice(own, MAX_FILES)

    def text(self, *patterns: str) -> str:
        return re.sub(r"(?m)^\s*#(?!\s*include).*", "", "\n".join(map(read_text, self.own(*patterns))))


def has_python_project(directory: Path) -> bool:
    files = _Files.read(directory)
    return bool(files.setup or "build-system" in files.pyproject)


def builds_cuda(directory: Path) -> bool:
    """Whether the directory's setup.py or PEP 517 back end compiles CUDA code, itself or through CMake or Meson."""
    files = _Files.read(directory)
    builder = f"{files.setup} {files.value('build-system', 'build-backend')}"
    may_compile = _COMPILES_CUDA.search(builder) or _DELEGATES.search(builder)
    return "CUDAExtension" in builder or (bool(may_compile) and any(directory.rglob("*.cu")))


def is_library_too(directory: Path) -> bool:
    """Say whether the project is also a C++ library: it installs headers, and builds without Python."""
    files = _Files.read(directory)
    if _COMPILES_CUDA.search(files.setup) and not re.search(r"""["']cmake["']|skbuild""", files.setup):
        return False
    depth = 0
    for line in map(str.strip, read_text(top_lists_file(directory) or directory / "meson.build").splitlines()):
        depth += bool(re.match(r"(?i)if\b", line)) - bool(re.match(r"(?i)endif\b", line))
        if not depth and _NEEDS_PYTHON.match(line) and ("REQUIRED" in line or "import(" in line):
            return False
    return bool(_EXPORTS.search(files.text("CMakeLists.txt", "*.cmake", "meson.build")))


def python_draft(directory: Path, source: dict[str, str]) -> Draft:
    """Return a draft for the project in `directory`. `source` is its `package.source`."""
    files = _Files.read(directory)
    name = package_name(files.metadata("name", "name", "Name") or directory.resolve().name)
    draft = Draft({"name": name, "version": _version(files), "source": source, "recipe": "python"})
    draft.package["license"] = find_licence(directory)
    draft.distros, draft.python = ["manylinux_2_28"], _pythons(files)
    build_files = files.text("CMakeLists.txt", "*.cmake", "meson.build")
    listed = files.value("build-system", "requires")
    required = {package_name(re.split(r"[^\w.-]", str(one))[0]) for one in (listed if isinstance(listed, list) else ())}
    draft.uses_torch = "torch" in required or bool(_USES_TORCH.search(files.setup + build_files))
    _add_build_requirements(draft, files, {one.replace("_", "-") for one in required})
    _add_libraries(draft, files, build_files)
    _add_variables(draft, files.setup)
    builder = f"{files.setup} {files.pyproject.get('build-system')}"
    if (_USES_GIT.search(builder) and not (directory / "PKG-INFO").exists()) or _RUNS_GIT.search(files.setup):
        draft.dependencies.add("git")
    draft.uses_cmake = bool(_CMAKE.search(builder)) and any(files.own("CMakeLists.txt"))
    if draft.uses_cmake:  # guesses, which CMake's own answers replace
        options = re.findall(r"(?i)\boption\s*\(\s*(\w+)", build_files, re.ASCII)
        draft.settings = dict.fromkeys(filter(turns_cuda_on, options), "ON")
    elif switches := "mesonpy" in builder and _meson_switches(directory):
        draft.options["config_settings"] = {"setup-args": " ".join(switches)}
    return draft


def _meson_switches(directory: Path) -> list[str]:
    """Return the -D arguments that turn on the project's Meson options for CUDA."""
    text = read_text(directory / "meson.options") + read_text(directory / "meson_options.txt")
    switches = []
    for name, declaration in re.findall(r"(?ms)^option\s*\(\s*'([\w-]+)'(.*?)(?=^option|\Z)", text):
        kind = re.search(r"type\s*:\s*'(\w+)'", declaration)
        if kind and kind[1] in ("boolean", "feature") and turns_cuda_on(name):
            switches.append(f"-D{name}={'true' if kind[1] == 'boolean' else 'enabled'}")
        elif choice := re.search(r"(?is)choices\s*:\s*\[[^\]]*'(cuda)'", declaration):
            switches.append(f"-D{name}={choice[1]}")
    return switches


def _version(files: _Files) -> str | None:
    in_code = re.findall(
        r"""(?m)^(?:__version__|VERSION)\s*=\s*["'](.+?)["']""", files.text("__init__.py", "*version.py")
    )
    for text in (files.metadata("version", "version", "Version"), *in_code[:1]):
        with suppress(ValueError):
            return Version(text).public.rpartition("!")[2]
    return None


def _pythons(files: _Files) -> list[str]:
    allowed = SpecifierSet()
    with suppress(ValueError):
        allowed = SpecifierSet(files.metadata("requires-python", "python_requires", "Requires-Python"))
    fitting = [one for one in (*PYTHONS, *_OTHER_PYTHONS) if f"{one}.0" in allowed or f"{one}.99" in allowed]
    return [one for one in fitting if one in PYTHONS] or fitting[:1] or list(PYTHONS)


def _imports(setup: str) -> set[str]:
    """Return the modules that a script imports at its top level, and so always needs."""
    with suppress(SyntaxError, ValueError):
        statements = ast.parse(setup).body
        names = [alias.name for one in statements if isinstance(one, ast.Import) for alias in one.names]
        names += [str(one.module) for one in statements if isinstance(one, ast.ImportFrom) and not one.level]
        return {name.partition(".")[0] for name in names}
    return set()


def _add_build_requirements(draft: Draft, files: _Files, required: set[str]) -> None:
    own = {path.stem for pattern in ("*", "*/*") for path in files.directory.glob(pattern)}
    outside = sorted(_imports(files.setup) - _ALWAYS_THERE - (own - DISTRIBUTIONS.keys()))
    lacking = [name for name in outside if DISTRIBUTIONS.get(name, name.replace("_", "-").lower()) not in required]
    draft.build_requires = [DISTRIBUTIONS[name] for name in lacking if name in DISTRIBUTIONS]
    if unknown := [name for name in lacking if name not in DISTRIBUTIONS]:
        draft.notes.append(f"setup.py imports {', '.join(unknown)}; list what provides it under wheels.build_requires")


def _add_libraries(draft: Draft, files: _Files, build_files: str) -> None:
    """Add the CUDA libraries that the code includes. Other headers are too often optional or vendored."""
    code = files.text("*.cu", "*.cuh", "*.cpp", "*.cc", "*.h", "*.hpp")
    used = [*owners(re.findall(r"#\s*include\s*[<\"]([^>\"]+)", code)), *re.findall(r"CUDA::\w+", build_files)]
    names = known_names(used, str(draft.package["name"]))
    draft.dependencies = {name for name in names if "{cuda}" in str(known_dependencies()[name].rpm)}


def _add_variables(draft: Draft, setup: str) -> None:
    """Set the environment variables that give setup.py its archs, or stop it from downloading a wheel."""
    env, others = {}, []
    for name, default, compared in _VARIABLE.findall(setup):
        if name.endswith("FORCE_BUILD") and compared:
            env[name] = compared
        elif ARCH_NAME.fullmatch(name) and re.match(r"(sm_)?\d", default) and name != "TORCH_CUDA_ARCH_LIST":
            spellings = [spelling for _, spelling in arch_variable.candidates({name: default}, ";")]
            env[name] = spellings[0 if re.search(r"[ ,;]", default) else -1]
        elif compared and re.search(r"CU(DA|TLASS)|GPU", name) and not re.search(r"SKIP|FORCE_(ONLY_)?CUDA", name):
            others.append(f"{name}={compared}")
    draft.options["env"] = env
    if others:
        draft.notes.append(f"setup.py also looks for {', '.join(dict.fromkeys(others))}; set any under options.env")

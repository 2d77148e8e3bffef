"""Resolve Python requirements to wheels, with uv, and unpack each wheel once. No package's code runs here."""

import hashlib
import os
import subprocess
import sys
import sysconfig
import tomllib
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit
from zipfile import BadZipFile

import msgspec
from packaging import tags
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from cukiln.common.cache import cache_dir
from cukiln.common.downloads import url_chunks
from cukiln.common.files import file_sha256
from cukiln.errors import InputError, MachineError
from cukiln.kit.cpu import X86_64, Cpu
from cukiln.toolchain import conda, prefixes
from cukiln.toolchain.package_index import project_files, pypi, uv_settings

WheelFile = Annotated[str, msgspec.Meta(pattern=r"^\w[\w.+!-]*\.whl\Z")]
Pins = Mapping[str, str]  # file name -> sha256

VENV_MOUNT = "/build/venv"
SITE = "site"  # the path has no Python version in it, so that compiles are shared between Pythons
_GLIBC_MINOR = 28  # of the sandbox
_ONLY_SOURCE = (
    "only wheels can be pinned; put one of that package on the index that PIP_INDEX_URL names, or do without it"
)


def platforms(cpu: Cpu) -> list[str]:
    """The platform tags of the wheels that run in the sandbox, the best first."""
    names = [f"manylinux_2_{minor}" for minor in range(_GLIBC_MINOR, 4, -1)]
    return [f"{name}_{cpu}" for name in (*names, "manylinux2014", "manylinux2010", "manylinux1", "linux")]


def python_specs(version: str) -> list[str]:
    """The conda specs for a Python. From 3.13 there is also a build without the GIL, written like 3.13t."""
    number = version.removesuffix("t")
    return [f"python={number}", f"python_abi {number}.* *_cp{version.replace('.', '')}"]


def requirement(text: str) -> Requirement:
    """Read a requirement that an index can meet."""
    try:
        parsed = Requirement(text)
    except InvalidRequirement:
        raise InputError(f"{text!r} is not a requirement, like numpy>=2") from None
    if parsed.url:
        raise InputError(f"{parsed.name} is required from a URL, which cannot be pinned", "patch it to name a release")
    return parsed


def versions(pins: Pins) -> dict[str, Version]:
    """The version of each pinned project, by normalised name."""
    return {name: version for name, version, *_ in map(parse_wheel_filename, pins)}


def resolve(
    requirements: Sequence[str], python: str, index: str | None, oldest: bool = False, cpu: Cpu = X86_64
) -> dict[str, str]:
    """The wheels for one Python. `index` is asked before PyPI. `oldest` takes each requirement's lowest release."""
    command = [conda.tool_prefix("uv>=0.8") / "bin/uv", "pip", "compile", "-", "--quiet", "--no-config", "--no-build"]
    command += ["--python", _interpreter(python), "--python-version", python.removesuffix("t")]
    command += ["--python-platform", f"{cpu}-manylinux_2_{_GLIBC_MINOR}", "--index-strategy", "unsafe-first-match"]
    command += ["--format", "pylock.toml", "--color", "never", *["--resolution", "lowest-direct"] * oldest]
    env = {**os.environ, **uv_settings(index)}
    lines = "".join(f"{requirement(text)}\n" for text in requirements)
    env = {name: value for name, value in env.items() if name != "UV_INDEX"} | ({"UV_INDEX": index} if index else {})
    done = subprocess.run(list(map(str, command)), input=lines, capture_output=True, text=True, env=env, check=False)
    if done.returncode:
        said = " ".join(word for word in done.stderr.split() if word.isascii())
        if "No solution found" not in said:
            raise MachineError(f"cannot resolve {', '.join(requirements)}: {said}", "check the network and the index")
        problem = f"Python {python} cannot have {', '.join(requirements)}: {said.partition('Because ')[2] or said}"
        raise InputError(problem, _ONLY_SOURCE if "no usable wheels" in said else None)
    return dict(sorted(_best_wheel(package, python, cpu) for package in tomllib.loads(done.stdout).get("packages", ())))


def _interpreter(python: str) -> Path:
    """uv's options for a Python. It has none for a build without the GIL, so it is given such an interpreter."""
    if not python.endswith("t") and not sysconfig.get_config_var("Py_GIL_DISABLED"):
        return Path(sys.executable)
    return conda.tool_prefix(*python_specs(python)) / "bin/python"


def supported_tags(python: str, platforms: Sequence[str]) -> list[tags.Tag]:
    """The tags of the wheels that a Python takes, the best first."""
    version, abi = Version(python.removesuffix("t")).release, f"cp{python.replace('.', '')}"
    return [*tags.cpython_tags(version, [abi], platforms), *tags.compatible_tags(version, abi.rstrip("t"), platforms)]


def _best_wheel(package: dict[str, Any], python: str, cpu: Cpu) -> tuple[str, str]:
    offered = {
        tag: (name, wheel)
        for wheel in package.get("wheels", ())
        for name in [unquote(Path(urlsplit(wheel.get("url") or wheel["path"]).path).name)]
        for tag in parse_wheel_filename(name)[3]
    }
    if not (best := next(filter(None, map(offered.get, supported_tags(python, platforms(cpu)))), None)):
        raise InputError(f"{package['name']} {package.get('version')} has no wheel for Python {python} on {cpu} Linux")
    name, wheel = best
    return name, wheel.get("hashes", {}).get("sha256") or hash_at(wheel["url"])


def hash_at(url: str) -> str:
    """For an index that gives no hashes."""
    content = hashlib.sha256()
    for chunk in url_chunks(url):
        content.update(chunk)
    return content.hexdigest()


def install(file: str, sha256: str, index: str | None) -> Path:
    """A directory with one pinned wheel in it. If it was damaged since, it is repaired."""
    return prefixes.installed(cache_dir("toolchains") / f"wheel-{sha256[:32]}", partial(_download, file, sha256, index))


def _download(file: str, sha256: str, index: str | None, directory: Path, _damaged: set[str]) -> None:
    project = parse_wheel_filename(file)[0]
    listed = (one for address in filter(None, [index, pypi()]) for one in project_files(project, address))
    fitting = (one for one in listed if one.filename == file and one.digests.get("sha256", sha256) == sha256)
    if not (found := next(fitting, None)):
        raise MachineError(f"no index has the {file} that the lock pins", "check the index, or `cukiln lock --update`")
    directory.mkdir()
    with (wheel := directory / file).open("wb") as stream:
        stream.writelines(url_chunks(found.url))
    if file_sha256(wheel) != sha256:
        raise MachineError(f"{file} does not have the hash that the lock pins", "the lock or the index was altered")
    unpack(wheel, directory)
    wheel.unlink()


def unpack(wheel: Path, directory: Path) -> None:
    """Install a wheel as pip would, into a directory that will be a part of the environment at VENV_MOUNT."""
    import installer
    from installer.destinations import SchemeDictionaryDestination
    from installer.exceptions import InstallerError
    from installer.sources import WheelFile

    places = {"purelib": SITE, "platlib": SITE, "scripts": "bin", "headers": "include", "data": "."}
    scheme = {name: str(directory / place) for name, place in places.items()}
    try:
        with WheelFile.open(wheel) as source:
            installer.install(source, SchemeDictionaryDestination(scheme, f"{VENV_MOUNT}/bin/python", "posix"), {})
    except (InstallerError, BadZipFile, FileExistsError, KeyError, ValueError) as error:
        raise InputError(f"cannot install {wheel.name}: {error}") from None

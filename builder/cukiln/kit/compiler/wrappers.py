"""Compilers that know the cell, for build systems that have no one way to be told of archs, flags and a launcher.

Every Makefile has its own variables, and many overwrite the usual ones. So the build gets a toolkit whose nvcc, gcc
and g++ are scripts. Each completes its command line with the cell's settings, and hands it to the engine.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..arch import Arch, with_default_ptx
from ..description import WORK, Description, flags, tool

TOOLKIT = WORK / "toolkit"
_TOOLKIT_VARIABLES = ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDADIR", "CUDA_INSTALL_PATH")
_TARGET = "targets/x86_64-linux"
_HOST_NAMES = {"cc": "gcc", "gcc": "gcc", "c++": "g++", "g++": "g++"}

_ARCH_OPTIONS = ("-arch", "--gpu-architecture", "-code", "--gpu-code", "-gencode", "--generate-code")
_ONE_ARCH = {"-ptx", "--ptx", "-optix-ir", "--optix-ir"}
_SPECIAL_CODE = re.compile(r"_\d+[af]\b|lto_")
_OWN_ARCHS = {"-cubin", "--cubin", "-dlto", "--dlink-time-opt", "-ltoir", "--ltoir"}
_NO_CODE = re.compile(r"--?(E|preprocess|MM?|generate(-nonsystem)?-dependencies)")
_NO_LINK = re.compile(r"--?(c|S|compile|dc|device-c|dw|device-w|dlink|device-link|lib|ptx|cubin|fatbin|optix-ir)")
_PASSES_ON = re.compile(r"-X[a-z]+|--[a-z]+-options")


class Settings(NamedTuple):
    """What the scripts add. They read it from a file beside them."""

    compilers: dict[str, str]  # the real nvcc, gcc and g++
    host: list[str]  # for every compile of host code
    search: list[str]  # directories of headers, after the project's own
    link: list[str]
    libraries: list[str]  # directories, after the project's own
    nvcc: list[str]
    cudart: str
    archs: list[str]
    own_archs: bool  # whether the matrix tells the project its archs, so that the project's flags stay


def gencode_flags(archs: Iterable[Arch]) -> list[str]:
    """One flag for each kind of code, so that no shell sees brackets."""
    return [
        f"-gencode=arch=compute_{arch.target},code={kind}_{arch.target}"
        for arch in with_default_ptx(list(archs))
        for kind, wanted in (("sm", arch.has_sass), ("compute", arch.has_ptx))
        if wanted
    ]


def _take(words: list[str], *options: str) -> tuple[list[str], list[str]]:
    """The values of these options of nvcc's, and all other words."""
    values: list[str] = []
    others: list[str] = []
    rest = iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        if name in options:
            values.append(value if equals else next(rest, ""))
        else:
            others += [word, next(rest, "")] if _PASSES_ON.fullmatch(word) else [word]
    return values, others


def _own_words(words: list[str]) -> list[str]:
    """Less those that are passed on to another program."""
    return [word for before, word in zip(["", *words], words) if not _PASSES_ON.fullmatch(before)]


def _links(words: list[str]) -> bool:
    own = _own_words(words)
    is_header = any(word.endswith(("-header", ".h", ".hpp")) for word in own)
    stops = any(_NO_LINK.fullmatch(word) or _NO_CODE.fullmatch(word) for word in own)
    return any(not word.startswith("-") for word in own) and not stops and not is_header


def named_archs(words: list[str]) -> list[str]:
    """The values of a command's -arch, -code and -gencode options."""
    return _take(words, *_ARCH_OPTIONS)[0]


def _with_archs(words: list[str], settings: Settings) -> list[str]:
    """The cell's archs replace the project's, unless the file is meant for one kind of GPU."""
    named, others = _take(words, *_ARCH_OPTIONS)
    own, archs = set(_own_words(words)), sorted(map(Arch.of, settings.archs))
    if named and (settings.own_archs or own & _OWN_ARCHS or any(map(_SPECIAL_CODE.search, named))):
        return words
    if own & _ONE_ARCH or any(map(_NO_CODE.fullmatch, own)):  # nvcc takes only one arch for these
        return [f"-arch=compute_{archs[0].target if len(archs) == 1 else archs[0].capability}", *others]
    if own & {"-cubin", "--cubin"}:
        return [f"-arch={archs[0].name}", *others]
    return [*gencode_flags(archs), *others]


def _for_nvcc(flag: str) -> list[str]:
    """A flag of GCC's, as nvcc takes it. nvcc splits what it passes on at commas."""
    if flag.startswith(("-Wl,", "-Wp,")):
        return [f"-Xlinker={flag[4:]}" if flag[2] == "l" else f"-Xcompiler={flag[4:]}"]
    return [] if "," in flag else [f"-Xcompiler={flag}"]


def nvcc_arguments(words: list[str], settings: Settings) -> list[str]:
    hosts, words = _take(_with_archs(words, settings), "-ccbin", "--compiler-bindir")
    is_plain = not hosts or Path(hosts[-1]).name in (*_HOST_NAMES, "bin")
    before = [f"-ccbin={settings.compilers['g++'] if is_plain else hosts[-1]}"]
    before += [word for flag in settings.host for word in _for_nvcc(flag)]
    after = [*settings.nvcc, *(f"-Xcompiler=-idirafter{directory}" for directory in settings.search)]
    if _links(words):
        before += [word for flag in settings.link for word in _for_nvcc(flag)]
        before += [] if _take(words, "-cudart", "--cudart")[0] else [f"-cudart={settings.cudart}"]
        after += [f"-L{directory}" for directory in settings.libraries]
    return [*before, *words, *after]


def host_arguments(words: list[str], settings: Settings) -> list[str]:
    search = [f"-idirafter{directory}" for directory in settings.search]
    if not _links(words):
        return [*settings.host, *words, *search]
    after = [f"-L{directory}" for directory in settings.libraries]
    if "-shared" in words and "-nostdlib" not in words:  # nvcc's objects use libm, which gcc does not link by itself
        after.append("-Wl,--push-state,--as-needed,-lm,--pop-state")
    return [*settings.host, *settings.link, *words, *search, *after]


def _located(program: str) -> str:
    return shutil.which(program) or program


def real_toolkit(description: Description) -> Path:
    usual = Path(f"/usr/local/cuda-{description.cuda}")
    return usual if usual.is_dir() else Path(_located(tool("NVCC", "nvcc"))).resolve().parents[1]


def _settings(description: Description) -> Settings:
    options, cxx, own = description.options, _located(tool("CXX", "g++")), TOOLKIT.absolute()
    cc = _located(tool("CC", tool("CXX", "g++").replace("g++", "gcc")))
    # The matrix's own flags stay in the environment, where the build system reads them.
    host, link = ([] if name in options.get("env", {}) else flags(name) for name in ("CXXFLAGS", "LDFLAGS"))
    # A compiler outside /usr comes with the dependencies in its prefix.
    prefixes = [prefix for prefix in [Path(cxx).resolve().parents[1]] if prefix.parts[1:2] != ("usr",)]
    # It searches that prefix itself, after its own libraries, which -L would hide.
    libraries = [str(own / "lib64"), str(own / "lib64/stubs")]
    needed = (own / "lib64", *(prefix / "lib" for prefix in prefixes), own / "driver")
    indirect = [f"-Wl,-rpath-link,{directory}" for directory in needed]
    return Settings(
        compilers={"nvcc": _located(tool("NVCC", "nvcc")), "gcc": cc, "g++": cxx},
        host=[*host, "-fno-lto", "-fPIC", "-g1" if options["debuginfo"] else "-g0"],
        search=[str(prefix / "include") for prefix in (own, *prefixes)],
        link=[*link, "-Wl,--build-id=sha1", *indirect],
        libraries=libraries,
        nvcc=list(options["nvcc_flags"]),
        cudart=options["cudart"],
        archs=list(map(str, description.archs)),
        own_archs=options.get("own_archs", False),
    )


def _link_toolkit(real: Path) -> None:
    """Make TOOLKIT in NVIDIA's layout, with the driver's stubs under their sonames as well."""
    shutil.rmtree(TOOLKIT, ignore_errors=True)
    links = {str(entry.relative_to(real)): entry for entry in [*real.iterdir(), *real.glob("bin/*")]}
    if (real / _TARGET).is_dir():
        links |= {"include": real / _TARGET / "include", "lib": real / _TARGET / "lib", "lib64": real / _TARGET / "lib"}
    links |= {f"driver/{stub.name}.1": stub for stub in real.glob(f"{_TARGET}/lib/stubs/*.so")}
    for name in links.keys() - {"bin", "bin/nvcc", *(f"bin/{name}" for name in _HOST_NAMES)}:
        (TOOLKIT / name).parent.mkdir(parents=True, exist_ok=True)
        (TOOLKIT / name).symlink_to(links[name])
    (TOOLKIT / "bin").mkdir(parents=True, exist_ok=True)


def environment(description: Description, env: dict[str, str]) -> dict[str, str]:
    """Write the scripts, and return `env` with the variables by which a build finds them."""
    _link_toolkit(real_toolkit(description))
    own, settings = TOOLKIT.absolute(), _settings(description)
    (own / "settings.json").write_text(json.dumps(settings), encoding="utf-8")
    kit = str(Path(__file__).absolute().parents[2])
    code = f"import sys; sys.path.insert(0, {kit!r}); import kit.compiler.wrappers as w"
    for name, compiler in {"nvcc": "nvcc", **_HOST_NAMES}.items():
        command = [sys.executable, "-I", "-S", "-B", "-c", f"{code}; w.main(*sys.argv[1:])", str(own), compiler]
        (own / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n', encoding="utf-8")
        (own / "bin" / name).chmod(0o755)
    known = [f"{Path(include).parent}/{name}/pkgconfig" for include in settings.search[1:] for name in ("lib", "share")]
    return {
        **{name: value for name, value in env.items() if name not in ("CFLAGS", "CXXFLAGS", "LDFLAGS")},
        **dict.fromkeys(_TOOLKIT_VARIABLES, str(own)),
        **dict.fromkeys(("NVCC", "CUDACXX"), str(own / "bin/nvcc")),
        "PKG_CONFIG_PATH": ":".join(filter(None, [*known, env.get("PKG_CONFIG_PATH")])),
        **description.options.get("env", {}),
        "CC": "gcc",
        "CXX": "g++",
        "PATH": f"{own / 'bin'}:{env['PATH']}",
    }


def main(toolkit: str, compiler: str, *words: str) -> None:
    """Run as one of the scripts."""
    settings = Settings(*json.loads(Path(toolkit, "settings.json").read_text(encoding="utf-8")))
    real, env = settings.compilers[compiler], dict(os.environ)
    env["PATH"] = ":".join(entry for entry in env.get("PATH", os.defpath).split(":") if entry != f"{toolkit}/bin")
    env["NVCC"] = settings.compilers["nvcc"]
    if "KIT_NESTED" in env:  # it is a stage of nvcc's, which has its flags
        os.execvpe(real, [real, *words], env)
    arguments = (nvcc_arguments if compiler == "nvcc" else host_arguments)(list(words), settings)
    from ..engine import call  # in this process: to start Python again would take longer than a remembered compile

    os.environ.update(env)
    sys.argv[1:] = [real, *arguments]
    call.main()

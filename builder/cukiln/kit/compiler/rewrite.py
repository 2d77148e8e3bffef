"""Rewrite a compiler's command for the cell: set its archs, add hardening flags, and remove `native`."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..arch import Arch, with_default_ptx
from . import toolkit
from .command import Argument, Command, Mode, host_words
from .options import Role
from .settings import Settings

NATIVE_CPU, NATIVE_GPU = "cpu", "gpu"
# This selects no instruction set, so an earlier -march, such as the distro's, still applies.
_ANY_CPU = "-mtune=generic"
_CUDA_HEADERS = ("thrust/", "cub/", "cuda")  # a host compiler may not find these, or not compile them
_CODE = re.compile(r'code=(\[[^\]]*|\\?"[^"]*|[^,]*)')
_TARGET = re.compile(r"(sm|compute|lto)_\d+([af]?)")


def gencode_flags(archs: Iterable[Arch]) -> list[str]:
    """The -gencode flags for some archs.

    Each kind of code gets its own flag, to avoid brackets that a shell would expand.
    """
    return [
        f"-gencode=arch=compute_{arch.target},code={kind}_{arch.target}"
        for arch in with_default_ptx(list(archs))
        for kind, wanted in (("sm", arch.has_sass), ("compute", arch.has_ptx))
        if wanted
    ]


def for_nvcc(flags: Iterable[str]) -> list[str]:
    """Wrap GCC's flags for nvcc. nvcc splits what it passes on at commas, and so do -Wl and -Wp."""
    return [
        f"-Xlinker={flag[4:]}" if flag.startswith("-Wl,") else f"-Xcompiler={flag.removeprefix('-Wp,')}"
        for flag in flags
        if flag.startswith(("-Wl,", "-Wp,")) or "," not in flag
    ]


def rewrite(command: Command, settings: Settings) -> tuple[Command, list[str]]:
    """The command to run, and the kinds of `native` that were taken out of it."""
    archs, replaced = sorted(map(Arch.of, settings.archs)), []
    if settings.stand_in:
        command = command.with_arguments(_with_real_toolkit(one, settings.stand_in) for one in command.arguments)
    if command.is_nvcc:
        command = _with_host_compiler(command, settings)
        if archs and _takes_cells_archs(command, settings):
            command = _with_archs(command, archs)
    if settings.compilers:
        command = (_completed_nvcc if command.is_nvcc else _completed_gcc)(command, settings)
    if settings.headers:
        command = _with_headers(command, settings.headers)
    if not settings.keep_native and any(map(_is_native, command.host.arguments)):
        command = command.with_arguments(_for_any_cpu(command))
        replaced.append(NATIVE_CPU)
    if archs and command.is_nvcc and "native" in command.values("-arch"):
        others = command.with_arguments(
            one for one in command.arguments if (one.name, one.value) != ("-arch", "native")
        )
        command = others.extended(_arch_flags(command.mode, archs))
        replaced.append(NATIVE_GPU)
    return command, replaced


def _with_real_toolkit(argument: Argument, stand_in: str) -> Argument:
    """Replace the stand-in toolkit's path by the real one.

    It differs between cells, and would spoil cache keys and objects.
    """
    if argument.role is not Role.INCLUDE_DIRECTORY or not argument.value.startswith(f"{stand_in}/"):
        return argument
    return argument._replace(words=(argument.name, os.path.realpath(argument.value)))


def _with_host_compiler(command: Command, settings: Settings) -> Command:
    """Point -ccbin at the real compiler, never at a launcher.

    If flags are being added, any plain GCC means the cell's.
    """
    named = command.value("-ccbin")
    if settings.compilers and (not named or Path(named).name in (*settings.compilers, "bin")):
        host = settings.compilers["g++"]
    elif named and toolkit.is_launcher(named):
        host = toolkit.located(named)
    else:
        return command
    return command.with_arguments(one for one in command.arguments if one.name != "-ccbin").extended([f"-ccbin={host}"])


def _takes_cells_archs(command: Command, settings: Settings) -> bool:
    """Whether to replace a call's archs. Not if it compiles only for special targets, such as 90a."""
    if not command.archs:
        return settings.replace_archs or bool(settings.compilers)
    # Go by the code that is made: `arch=compute_100,code=sm_100f` is special. -arch counts only if there is no -code.
    made = [value for value in command.values("-gencode") for value in _CODE.findall(value)]
    made += command.values("-code") or command.values("-arch")
    targets = [target for value in made for target in _TARGET.findall(value) or [("", "")]]
    is_special = bool(targets) and all(suffix for _, suffix in targets)
    # A cubin is for the one GPU that it names, and LTO code has to match the archs of a later link.
    is_pinned = command.mode is Mode.CUBIN or command.has("-dlto") or any(kind == "lto" for kind, _ in targets)
    return settings.replace_archs and not is_special and not is_pinned


def _arch_flags(mode: Mode, archs: Sequence[Arch]) -> list[str]:
    """The cell's arch flags for a call. nvcc takes only one arch when it makes text, PTX or a cubin."""
    if mode in (Mode.TEXT, Mode.PTX):
        return [f"-arch=compute_{archs[0].target if len(archs) == 1 else archs[0].capability}"]
    return [f"-arch={archs[0].name}"] if mode is Mode.CUBIN else gencode_flags(archs)


def _with_archs(command: Command, archs: Sequence[Arch]) -> Command:
    flags, dropped = _arch_flags(command.mode, archs), set(command.of_role(Role.ARCH))
    if command.has("-dlto") and command.mode is Mode.OBJECT:  # nvcc refuses -dlto beside -gencode in a compile
        flags = [f"-gencode=arch=compute_{arch.target},code=lto_{arch.target}" for arch in archs]
        dropped |= {one for one in command.arguments if one.name == "-dlto"}
    return command.with_arguments(one for one in command.arguments if one not in dropped).extended(flags)


def _completed_nvcc(command: Command, settings: Settings) -> Command:
    before = for_nvcc(settings.host)
    after = [*settings.nvcc, *(f"-Xcompiler=-idirafter{directory}" for directory in settings.search)]
    if command.mode in (Mode.LINK, Mode.RUN):
        before += [*for_nvcc(settings.link), *([] if command.has("-cudart") else [f"-cudart={settings.cudart}"])]
        after += settings.libraries
    return command.extended(before, after)


def _completed_gcc(command: Command, settings: Settings) -> Command:
    search = [f"-idirafter{directory}" for directory in settings.search]
    if command.mode is not Mode.LINK:
        return command.extended(settings.host, search)
    after = [*search, *settings.libraries]
    if "" in command.values("-shared") and not command.has("-nostdlib"):
        after.append("-Wl,--push-state,--as-needed,-lm,--pop-state")  # nvcc's objects use libm; gcc does not link it
    return command.extended([*settings.host, *settings.link], after)


def _with_headers(command: Command, headers: Sequence[str]) -> Command:
    """Include the headers in C++ and CUDA sources. They go last, since a precompiled header must be first."""
    languages = {source.language for source in command.sources}
    if not languages or not languages <= {"c++", "c++-header", "cu"}:
        return command
    wanted = [header for header in headers if languages == {"cu"} or not header.startswith(_CUDA_HEADERS)]
    return command.extended(after=[word for header in wanted for word in ("-include", header)])


def _is_native(argument: Argument) -> bool:
    return argument.role is Role.CPU and argument.value.partition("+")[0] == "native"


def _for_any_cpu(command: Command) -> Iterator[Argument]:
    for argument in command.arguments:
        is_list = argument.role is Role.HOST_FLAGS
        inner = [argument]
        if command.is_nvcc and argument.role in (Role.HOST_FLAGS, Role.UNKNOWN):
            words = host_words([argument.value]) if is_list else argument.words
            inner = Command("g++", words, directory=command.directory).arguments
        if not any(map(_is_native, inner)):
            yield argument
            continue
        words = [word for one in inner for word in ([_ANY_CPU] if _is_native(one) else one.words)]
        listed = ",".join(shlex.quote(word).replace(",", "\\,") for word in words)
        yield argument._replace(words=(f"-Xcompiler={listed}",) if is_list else (_ANY_CPU,))


def names_native_cpu(text: str) -> bool:
    """Whether a list of flags, for nvcc or for GCC, holds -march=native or its like."""
    return any(map(_is_native, Command("nvcc", text.replace(";", " ").split()).host.arguments))

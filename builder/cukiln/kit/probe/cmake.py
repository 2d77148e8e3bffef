"""Configure a CMake project as the build would, and read CMake's trace and cache."""

from __future__ import annotations

import re
from pathlib import Path

from ..description import WORK, Description, Layout
from ..engine.service import Engine
from ..process import measured
from ..recipes.cmake import hooks, internal, listed, supply, trace, wanted
from ..recipes.cmake.recipe import BUILD, TRACE, configure_command, first_run
from . import ARCH_NAME, Answer, Switch, error_in
from .commands import Command, from_ninja
from .files import install_rule, libraries_of, packaged, programs_of

_CACHE = BUILD / "CMakeCache.txt"
_ENTRY = re.compile(r"(?m)^([\w.+-]+):([A-Z]+)=(.*)")
_ERROR = r"^CMake Error.*(?:\n(?:[ \t].*|Please set.*|\w+(?: \(ADVANCED\))?|)$)*"
_TRUE = {"1", "ON", "YES", "TRUE", "Y"}
_BOOLEAN = ["OFF", "ON"]


def ask(description: Description, layout: Layout, engine: Engine) -> tuple[Answer, list[Command]]:
    _forget_all_but_compilers()
    return ask_configured(*configure_command(description, layout, engine), description)


def ask_configured(command: list[str], env: dict[str, str], description: Description) -> tuple[Answer, list[Command]]:
    """Run this command of CMake's, which configures into BUILD."""
    first, requests = first_run(command, description, env)
    code, output = first.returncode, first.stdout.decode(errors="replace")
    if code and (helpers := internal.internal_libraries(TRACE)):  # the build keeps these static, and tries again
        hooks.write(description, helpers)
        code, output, *_ = measured(command, env=env)
    answer = Answer(error=error_in(output, _ERROR) if code else "")
    answer.downloads = wanted.missing(requests, {name.lower() for name in supply.contents(description)})
    _read_trace(answer)
    _read_cache(answer)
    # What the project fetches when it does not find it is no dependency.
    answer.needs = [name for name in answer.needs if name.lower().partition("::")[0] not in requests.declared]
    if code:
        return answer, []
    commands = from_ninja(BUILD)
    answer.install = install_rule(commands, Path(description.options["subdirectory"]).absolute())
    answer.goals = _library_targets(commands) if programs_of(commands) else []
    return answer, commands


def _library_targets(commands: list[Command]) -> list[str]:
    """The targets of the libraries to package, from Ninja's aliases. Empty unless every library has one."""
    aliases = listed.target_files(BUILD).items()
    stems = {_unversioned(Path(file)): name for name, file in aliases if name != Path(file).name and name != "all"}
    targets = [stems.get(_unversioned(path), "") for path in packaged(libraries_of(commands))]
    return sorted(set(targets)) if all(targets) else []


def _unversioned(library: Path) -> str:
    return re.sub(r"(?<=\.so)[\d.]+$", "", library.name)


def _forget_all_but_compilers() -> None:
    """Clear the build directory except for the compiler checks, which are slow to repeat."""
    kept = (found[0] for found in _ENTRY.finditer(_cache()) if re.match(r"CMAKE_\w+:(INTERNAL|FILEPATH)", found[0]))
    if _CACHE.exists():
        _CACHE.write_text("".join(f"{line}\n" for line in kept), encoding="utf-8")


def _cache() -> str:
    return _CACHE.read_text(encoding="utf-8", errors="replace") if _CACHE.exists() else ""


def _read_trace(answer: Answer) -> None:
    """Read the calls in the project's own files."""
    own = rf'"file":"({re.escape(str(Path.cwd()))}/(?!{re.escape(WORK.name)}/)[^"]*)"'
    files = set(re.findall(own, TRACE.read_text(encoding="utf-8", errors="replace")))
    answer.installs = not trace.is_whole(TRACE)
    needs, targets, tested, assigned = set(), set(), set(), {}
    for command, (first, *rest) in trace.calls(TRACE, *(f'"file":"{file}"' for file in files)):
        if command == "find_package" and "REQUIRED" in rest:
            needs.add(first)
        elif command == "find_package":
            answer.optional.append(first)
        elif command == "target_link_libraries":
            needs.update(re.sub(r"^CUDA_(\w+)_LIBRARY-NOTFOUND$", r"\1", word) for word in rest)
        elif command == "add_library" and "IMPORTED" not in rest:
            targets.add(first)
        elif command in ("if", "elseif"):
            tested.update([first, *rest])
        elif command in ("set", "option"):
            assigned[first] = ";".join(rest).partition(";CACHE")[0]
        answer.installs |= command == "install"
    answer.needs = sorted(needs - targets)
    # A project may test a variable that it never declares, for the user to set.
    unset = (
        name for name in sorted(tested - assigned.keys()) if re.fullmatch(r"(\w+_)?(DISABLE|NO|WITHOUT)_\w+", name)
    )
    answer.switches = {name: Switch("OFF", _BOOLEAN, True) for name in unset}
    texts = (Path(file).read_text(encoding="latin-1") for file in files if Path(file).is_file())
    read = {name for text in texts for name in re.findall(r"\$\{(\w+)\}", text)}
    names = (name for name in sorted(read | tested) if ARCH_NAME.fullmatch(name) and not name.startswith("CMAKE_"))
    answer.arch_variables = {name: assigned.get(name, "") for name in names if name in tested or name not in assigned}


def _read_cache(answer: Answer) -> None:
    entries = {name: (kind, value) for name, kind, value in _ENTRY.findall(_cache())}
    answer.version = entries.get("CMAKE_PROJECT_VERSION", ("", ""))[1]
    for name, (kind, value) in entries.items():
        if name.startswith(("CMAKE_", "FETCHCONTENT_", "CPM_")) or f"{name}-ADVANCED" in entries:
            continue
        if kind == "BOOL":
            answer.switches[name] = Switch(_BOOLEAN[value.upper() in _TRUE], _BOOLEAN, True)
        elif kind == "STRING" and ARCH_NAME.fullmatch(name):
            answer.arch_variables[name] = value
        elif f"{name}-STRINGS" in entries:
            answer.switches[name] = Switch(value, entries[f"{name}-STRINGS"][1].split(";"))

"""Test a wheel: install it with pip into a new environment or, with no index, unpack it beside this machine's torch."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from importlib.metadata import distributions
from pathlib import Path

import msgspec
from packaging import tags
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from cukiln.backends.installed.load import needs_driver
from cukiln.backends.installed.root import last_line, last_lines
from cukiln.backends.local.python_root import torch_index
from cukiln.backends.trial.imports import wheel_modules
from cukiln.common.findings import Finding
from cukiln.common.text import counted
from cukiln.errors import InputError, MachineError
from cukiln.kit.process import Outcome
from cukiln.testing.commands import run_commands, wanted_steps
from cukiln.testing.gpu import lend_driver_stubs
from cukiln.testing.host import Host, system_name
from cukiln.testing.subject import Subject, package_files
from cukiln.toolchain import conda, wheels
from cukiln.toolchain.package_index import project_files, pypi
from cukiln.toolchain.venv import python_specs

# Only wheels, because pip would run a source distribution's code outside the confinement.
_PIP_OPTIONS = ["--no-input", "--disable-pip-version-check", "--progress-bar=off", "--only-binary=:all:"]
_INSTALL = ["install", *_PIP_OPTIONS, "--no-compile", "--root-user-action=ignore", "--no-user"]
_PIN = re.compile(r"\w[\w.-]*==[\w.!+-]+")
_IMPORT = """\
import importlib, os, sys
sys.setdlopenflags(os.RTLD_NOW)
for name in sys.argv[1:]:
    importlib.import_module(name)
"""


def try_wheel(subject: Subject, oldest: bool) -> None:
    """Install the wheel with pip, and test it.

    With `oldest`, each direct requirement gets its oldest allowed release.
    """
    try:
        project_files("pip", pypi())
        python = conda.tool_prefix(*python_specs(str(subject.result.cell.python)), "pip") / "bin/python"
    except MachineError as error:
        try_unpacked_wheel(subject, error)
        return
    subject.place = "pip, oldest releases" if oldest else "pip"
    root = Host(subject)
    for name in ("LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH") if not subject.gpu.name else ():
        root.inherited.pop(name, None)  # a toolkit there would hide a missing requirement
    venv = root.directory / "venv"
    venv.mkdir()
    root.writable.append(str(venv))
    root.environment["VIRTUAL_ENV"] = str(venv)
    root.put_first("PATH", str(venv / "bin"))
    with subject.trying("install", "load", "run", "gpu"):
        if (made := root.run(shlex.join([str(python), "-m", "venv", "--without-pip", str(venv)]))).code:
            raise MachineError(f"cannot make a Python environment: {last_line(made.output)}")
        _install_and_run(subject, root, python, oldest)


def _install_and_run(subject: Subject, root: Host, python: Path, oldest: bool) -> None:
    cell, (wheel,) = subject.result.cell, package_files(subject.directory)
    subject.note(f"Installing {wheel.name} with pip")
    try:
        # Otherwise a stable-ABI wheel would get the newest torch.
        torch = [f"torch=={cell.torch}.*"] if cell.torch else []
        wanted = [str(wheel), *(_oldest_releases(subject) if oldest else torch)]
    except InputError as error:
        subject.record("install", "failed", error.message)
    else:
        if (
            done := _pip(subject, root, python, ["--python", root.environment["VIRTUAL_ENV"], *_INSTALL, "--", *wanted])
        ).code:
            text = f"pip cannot install {wheel.name}: {_pip_error(done)}"
            subject.record("install", "failed", text, "correct its requirements", output=last_lines(done.output))
        else:
            subject.record("install", "passed", " ".join(["with", *wanted[1:]]) if wanted[1:] else wheel.name)
    if not subject.has("install", "passed"):
        subject.leave_out(["load", "run", "gpu"], "the wheel is not installed")
        return
    if needs_driver(subject.loader) and not subject.gpu.name:
        lend_driver_stubs(root, cell.cuda)
    import_modules(subject, root)
    steps = wanted_steps(subject)
    if steps and subject.suite.requires and (done := _add_requirements(subject, root, python)).code:
        for step in steps:
            subject.record(step, "failed", f"cannot install test.requires: {_pip_error(done)}", "correct their names")
        return
    run_commands(subject, root, steps)


def _torch_index(subject: Subject) -> str | None:
    cells = subject.matrix.cells if subject.matrix else ()
    cell = next((cell for cell in cells if cell.id == subject.result.cell.id), None)
    private = torch_index(subject.matrix, cell) if subject.matrix and cell else None  # it may hold a login
    return private or subject.loader.found.packages[0].headers.get("torch index") or None


def _oldest_releases(subject: Subject) -> list[str]:
    """Each direct requirement's oldest release that has a wheel for this Python. Indirect ones stay at the newest."""
    if not (requires := subject.loader.found.requires):
        return []
    pins = wheels.versions(
        wheels.resolve(
            requires, str(subject.result.cell.python), _torch_index(subject), oldest=True, cpu=subject.distro.cpu
        )
    )
    direct = {canonicalize_name(Requirement(text).name) for text in requires}
    return [f"{name}=={version}" for name, version in pins.items() if name in direct]


def _pip(subject: Subject, root: Host, python: Path, words: Sequence[str]) -> Outcome:
    """Run pip with the user's own settings, logins and cache."""
    more = " ".join(filter(None, [_torch_index(subject), os.environ.get("PIP_EXTRA_INDEX_URL")]))
    argv, extra = [str(python), "-m", "pip", *words], {"PIP_EXTRA_INDEX_URL": more} if more else {}
    return root.run_own(argv, shlex.join(argv[2:]), {"PIP_REQUIRE_VIRTUALENV": "0"} | extra)


def _add_requirements(subject: Subject, root: Host, python: Path) -> Outcome:
    """Install `test.requires`, changing nothing that is already installed.

    The environment's Python may now run the wheel's code at start-up, so it does not get the index's login. Another
    Python downloads the files.
    """
    venv, downloads = root.environment["VIRTUAL_ENV"], f"{root.mount}/downloads"
    installed = distributions(path=list(map(str, Path(venv).glob("lib/*/site-packages"))))
    pins = "\n".join(filter(_PIN.fullmatch, (f"{one.name}=={one.version}" for one in installed)))
    own = str(subject.directory.path)
    wanted = ["--constraint", root.share("installed.txt", pins.encode()), "--", *subject.suite.requires]
    if (done := _pip(subject, root, python, ["download", *_PIP_OPTIONS, "-d", downloads, "-f", own, *wanted])).code:
        return done
    pip = [str(python), "-m", "pip", "--python", venv, *_INSTALL, "--no-index", "--find-links", downloads]
    return root.run(shlex.join([*pip, *wanted]))


def _pip_error(done: Outcome) -> str:
    errors = [line.removeprefix("ERROR: ") for line in done.output.splitlines() if line.startswith("ERROR: ")]
    return next((line for line in errors if not line.startswith("Ignored ")), last_line(done.output))[:500]


def import_modules(subject: Subject, root: Host) -> None:
    if subject.suite.needs_toolkit and not root.has_sandbox:  # which has the cell's own
        _find_toolkit(root)
    modules = wheel_modules(subject.loader, subject.loader.found.packages[0].headers["name"])
    subject.judge("load", _import_findings(subject, root, modules), counted(len(modules), "module"))


def _find_toolkit(root: Host) -> None:
    homes = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH")]
    homes += [(nvcc := shutil.which("nvcc")) and str(Path(nvcc).parents[1]), "/usr/local/cuda"]
    if not (home := next((home for home in homes if home and Path(home, "bin/nvcc").exists()), None)):
        raise MachineError("the wheel compiles at run time, and this machine has no nvcc", "set CUDA_HOME")
    root.environment["CUDA_HOME"] = home
    root.readable.append(home)


def _import_findings(subject: Subject, root: Host, modules: dict[str, str]) -> Iterator[Finding]:
    """Import all modules at once, and one by one if that fails. torch comes first, as in any program that uses it."""
    command = ["python", "-c", _IMPORT, *["torch"] * bool(subject.result.cell.torch)]
    if not root.run_each([[*command, *modules]], "import every module", 600)[0].code:
        return
    # Without a GPU, rely on the build's finding of which imports fail only because there is none.
    known = subject.result.audit.findings if subject.result.audit and not subject.gpu.name else ()
    need_gpu = {one.file for one in known if (one.kind, one.severity) == ("load-failed", "warning")}
    outcomes = root.run_each([[*command, name] for name in modules], "import each module", 600)
    for (name, file), done in zip(modules.items(), outcomes, strict=True):
        if done.code:
            text = f"`import {name}` ends with status {done.code}: {last_line(done.output)}"
            yield Finding(kind="load-failed", severity="warning" if file in need_gpu else "error", file=file, text=text)


class _Python(msgspec.Struct):
    """What a Python of this machine says about itself."""

    executable: str
    version: tuple[int, int, int]
    abi: str
    installed: dict[str, str]
    directories: list[str]  # the directories that it reads
    user_base: str


_ABOUT = """\
import json, site, sys
from importlib.metadata import distributions
installed = {str(one.metadata["Name"]): str(one.version) for one in reversed(list(distributions()))}
abi = "cp%d%d" % sys.version_info[:2] + "t" * ("t" in sys.abiflags)
facts = dict(executable=sys.executable, version=sys.version_info[:3], abi=abi, installed=installed)
directories = [sys.prefix, sys.base_prefix, *filter(None, sys.path)]
print(json.dumps(dict(facts, user_base=site.getuserbase(), directories=directories)))
"""


def try_unpacked_wheel(subject: Subject, why: MachineError) -> None:
    """Test the wheel unpacked. `why` says why pip is not used. Its requirements must be on this machine already."""
    subject.place = f"unpacked on {system_name()}"
    subject.leave_out(["install"], why.message, why.hint)
    root, (wheel,) = Host(subject), package_files(subject.directory)
    with subject.trying("load", "run", "gpu"):
        python, home = _fitting_python(subject, root, wheel), root.directory / "wheel"
        wheels.unpack(wheel, home)
        (home / "bin").mkdir(exist_ok=True)
        for script in (home / "bin").iterdir():
            script.write_bytes(
                script.read_bytes().replace(f"#!{wheels.VENV_MOUNT}/bin/".encode(), b"#!/usr/bin/env ", 1)
            )
        for name in ("python", "python3"):  # a link would not find the packages of a virtual environment
            (home / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.quote(python)} "$@"\n')
            (home / "bin" / name).chmod(0o755)
        root.put_first("PATH", str(home / "bin"), str(Path(python).parent))
        root.put_first("PYTHONPATH", str(home / wheels.SITE))
        root.environment["PYTHONDONTWRITEBYTECODE"] = "1"
        if needs_driver(subject.loader) and not subject.gpu.name:
            lend_driver_stubs(root, subject.result.cell.cuda)
        import_modules(subject, root)
        run_commands(subject, root, wanted_steps(subject), has_requirements=False)


def _fitting_python(subject: Subject, root: Host, wheel: Path) -> str:
    names = [f"python{subject.result.cell.python}", "python3", "python"]
    found = list(dict.fromkeys([*filter(None, map(shutil.which, names)), sys.executable]))
    # A cluster's environment modules provide torch this way.
    lacks, search = [], {"PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    root.inherited |= search
    for program in found:
        if (answer := root.run_own([program, "-c", _ABOUT], f"ask {program} what it has", search)).code:
            continue
        python = msgspec.json.decode(answer.output.strip().rpartition("\n")[2], type=_Python)
        if _takes(python, wheel):
            if not (missing := _missing(python, subject.loader.found.requires or [])):
                root.readable += python.directories
                # By default it would move along with the new HOME.
                root.environment["PYTHONUSERBASE"] = python.user_base
                return python.executable
            lacks.append(f"{python.executable} lacks {', '.join(missing)}")
    fix = "put a Python first on PATH that has the wheel's requirements"
    raise MachineError(lacks[0] if lacks else f"no Python on PATH can run {wheel.name}", fix)


def _takes(python: _Python, wheel: Path) -> bool:
    version = python.version[:2]
    supported = {*tags.cpython_tags(version, [python.abi]), *tags.compatible_tags(version)}
    return not supported.isdisjoint(parse_wheel_filename(wheel.name)[3])


def _missing(python: _Python, requires: Sequence[str]) -> list[str]:
    installed = {canonicalize_name(name): version for name, version in python.installed.items()}
    full = ".".join(map(str, python.version))
    facts = {"python_version": full.rpartition(".")[0], "python_full_version": full, "extra": ""}
    return [
        f"{one.name}{one.specifier}"
        for one in map(Requirement, requires)
        if not one.marker or one.marker.evaluate(facts)
        if not ((version := installed.get(canonicalize_name(one.name))) and one.specifier.contains(version, True))
    ]

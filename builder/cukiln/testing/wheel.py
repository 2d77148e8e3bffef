"""Test a wheel: install it with pip into a new environment or, with no index, unpack it beside this machine's torch."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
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

# What pip needs to reach its index. Only pip gets these, since they may hold a password.
_FOR_PIP = re.compile(r"(?i)PIP_\w+|\w+_proxy|SSL_CERT_\w+|REQUESTS_CA_BUNDLE|NETRC")
_IMPORT = """\
import importlib, os, sys
sys.setdlopenflags(os.RTLD_NOW)
for name in sys.argv[1:]:
    importlib.import_module(name)
"""


def try_wheel(subject: Subject, oldest: bool) -> None:
    """With `oldest`, each direct requirement is installed in the oldest release that it allows."""
    try:
        project_files("pip", pypi())
        python = conda.tool_prefix(*python_specs(str(subject.result.cell.python)), "pip") / "bin/python"
    except MachineError as error:
        try_unpacked_wheel(subject, error)
        return
    subject.place = "pip, oldest releases" if oldest else "pip"
    root = Host(subject.scratch / "host", subject.log)
    for name in ("LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH") if not subject.gpu.name else ():
        root.inherited.pop(name, None)  # a toolkit there would hide a missing requirement
    venv = subject.scratch / "venv"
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
        torch = [f"torch=={cell.torch}.*"] if cell.torch else []  # a stable-ABI wheel would take the newest
        wanted = [str(wheel), *(_oldest_releases(subject) if oldest else torch)]
    except InputError as error:
        subject.record("install", "failed", error.message)
    else:
        if (done := _pip(subject, root, python, wanted)).code:
            text = f"pip cannot install {wheel.name}: {_pip_error(done)}"
            subject.record("install", "failed", text, "correct its requirements", output=last_lines(done.output))
        else:
            subject.record("install", "passed", " ".join(["with", *wanted[1:]]) if wanted[1:] else wheel.name)
    if not subject.has("install", "passed"):
        subject.leave_out(["load", "run", "gpu"], "the wheel is not installed")
        return
    if needs_driver(subject.loader) and not subject.gpu.name:
        lend_driver_stubs(root, cell.cuda)
    _import(subject, root)
    steps = wanted_steps(subject)
    # The wheel is named again, so that pip changes none of its requirements to suit those of the tests.
    if (
        steps
        and subject.suite.requires
        and (done := _pip(subject, root, python, [*wanted, *subject.suite.requires])).code
    ):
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
    """Of the releases that have a wheel for this Python. What they require in turn stays the newest."""
    if not (requires := subject.loader.found.requires):
        return []
    pins = wheels.versions(
        wheels.resolve(requires, str(subject.result.cell.python), _torch_index(subject), oldest=True)
    )
    direct = {canonicalize_name(Requirement(text).name) for text in requires}
    return [f"{name}=={version}" for name, version in pins.items() if name in direct]


def _pip(subject: Subject, root: Host, python: Path, wanted: Sequence[str]) -> Outcome:
    """It runs with the user's own settings and cache of pip."""
    variables = {name: value for name, value in os.environ.items() if _FOR_PIP.fullmatch(name)}
    if index := _torch_index(subject):
        variables["PIP_EXTRA_INDEX_URL"] = f"{index} {variables.get('PIP_EXTRA_INDEX_URL', '')}".strip()
    for name in ("PIP_USER", "PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_NO_DEPS"):
        variables.pop(name, None)
    pip = [
        str(python),
        "-m",
        "pip",
        "--python",
        root.environment["VIRTUAL_ENV"],
        "install",
        "--no-input",
        "--no-compile",
    ]
    pip += [
        "--disable-pip-version-check",
        "--progress-bar=off",
        "--root-user-action=ignore",
        "--no-user",
        "--",
        *wanted,
    ]
    inherited, root.inherited = root.inherited, root.inherited | variables
    try:
        return root.run(f"HOME={shlex.quote(os.path.expanduser('~'))} {shlex.join(pip)}")  # noqa: PTH111
    finally:
        root.inherited = inherited


def _pip_error(done: Outcome) -> str:
    errors = [line.removeprefix("ERROR: ") for line in done.output.splitlines() if line.startswith("ERROR: ")]
    return next((line for line in errors if not line.startswith("Ignored ")), last_line(done.output))[:500]


def _import(subject: Subject, root: Host) -> None:
    modules = wheel_modules(subject.loader, subject.loader.found.packages[0].headers["name"])
    subject.judge("load", _import_findings(subject, root, modules), counted(len(modules), "module"))


def _import_findings(subject: Subject, root: Host, modules: dict[str, str]) -> Iterator[Finding]:
    """torch goes first, as in every program that uses an extension of it. All are tried at once before one by one."""
    command = ["python", "-c", _IMPORT, *["torch"] * bool(subject.result.cell.torch)]
    if not root.run_each([[*command, *modules]], "import every module", 600)[0].code:
        return
    # Where there is no GPU, the build has judged which imports fail only for want of one.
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


_ABOUT = """\
import json, sys
from importlib.metadata import distributions
installed = {str(one.metadata["Name"]): str(one.version) for one in reversed(list(distributions()))}
abi = "cp%d%d" % sys.version_info[:2] + "t" * ("t" in sys.abiflags)
print(json.dumps(dict(executable=sys.executable, version=sys.version_info[:3], abi=abi, installed=installed)))
"""


def try_unpacked_wheel(subject: Subject, why: MachineError) -> None:
    """`why` says why pip is not used. The wheel's requirements must be on this machine, which is left as it is."""
    subject.place = f"unpacked on {system_name()}"
    subject.leave_out(["install"], why.message, why.hint)
    root, (wheel,) = Host(subject.scratch / "host", subject.log), package_files(subject.directory)
    with subject.trying("load", "run", "gpu"):
        python, home = _fitting_python(subject, root, wheel), subject.scratch / "wheel"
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
        _import(subject, root)
        run_commands(subject, root, wanted_steps(subject), has_requirements=False)


def _fitting_python(subject: Subject, root: Host, wheel: Path) -> str:
    names = [f"python{subject.result.cell.python}", "python3", "python"]
    found = list(dict.fromkeys([*filter(None, map(shutil.which, names)), sys.executable]))
    lacks = []
    for answer in root.run_each([[python, "-c", _ABOUT] for python in found], "ask each Python what it has"):
        if answer.code:
            continue
        python = msgspec.json.decode(answer.output.strip().rpartition("\n")[2], type=_Python)
        if _takes(python, wheel):
            if not (missing := _missing(python, subject.loader.found.requires or [])):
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

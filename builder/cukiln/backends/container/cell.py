"""One cell's build in a builder image."""

import shlex
from pathlib import Path
from typing import NamedTuple

import msgspec

from cukiln.backends.base import Done, Session, Task
from cukiln.backends.container.runner import Box, Runner
from cukiln.backends.shell import kept
from cukiln.backends.workspace import KitFailure, kit_command, unpack_command
from cukiln.common.cache import remove_tree
from cukiln.errors import BuildError, CukilnError
from cukiln.recipes import recipe_for
from cukiln.render.files import patch_files
from cukiln.render.kinds import INPUTS, PACKAGES, TOP, kind_of, limits
from cukiln.results.model import Plan, Timing
from cukiln.toolchain import compile_cache

# The macros that fix file times: the first before rpm 4.20, and the second from 4.20 on.
_FIXED_TIMES = {"clamp_mtime_to_source_date_epoch": "1", "build_mtime_policy": "clamp_to_source_date_epoch"}


class Builder(NamedTuple):
    """A builder image, and what is in it."""

    id: str
    packages: tuple[str, ...]


def inspect_builder(session: Session, runner: Runner, task: Task, image: str) -> Builder:
    distro, listing = task.cell.target, session.scratch / f"{task.cell.id}.packages"
    script = kind_of(task.cell).list_installed
    outcome = runner.run(Box(image, distro.python_command, 1, 500), ["sh", "-c", script], listing)
    lines = listing.read_text(errors="replace").splitlines()
    if outcome.code:
        raise BuildError(f"cannot list the builder image's packages: {' '.join(lines[-3:])}")
    packages = sorted(line.removeprefix("package ") for line in lines if line.startswith("package "))
    return Builder(image, tuple(packages))


def cell_box(session: Session, task: Task, image: str, top: Path, cores: int, memory: int) -> Box:
    """Describe the container in which a cell is built. `cukiln shell` uses the same."""
    write, env = {TOP: top, PACKAGES: task.packages}, {"SOURCE_DATE_EPOCH": str(session.lock.epoch)}
    env |= limits(cores, memory * 9 // 10)  # leave a tenth for everything but the compilers
    write[compile_cache.MOUNT] = compile_cache.directory(session.matrix, session.cache, session.scratch)
    env |= compile_cache.environment(image)
    return Box(image, task.cell.target.python_command, cores, memory, {INPUTS: task.inputs}, write, env)


def build_command(session: Session, task: Task) -> list[str]:
    return kind_of(task.cell).command(session.matrix.package, task.cell, _FIXED_TIMES)


def build_cell(session: Session, runner: Runner, task: Task, builder: Builder, cores: int, memory: int) -> Done:
    top = session.scratch / "builds" / task.cell.id
    top.mkdir(parents=True)
    done = _build(session, runner, task, builder, cell_box(session, task, builder.id, top, cores, memory))
    if done.error and not runner.is_stopped:
        kept.keep(session.matrix, task, "container", top)
    remove_tree(top)
    return done


def _build(session: Session, runner: Runner, task: Task, builder: Builder, box: Box) -> Done:
    plan, label = None, f"PACKAGE {task.cell.id}"
    try:
        if recipe_for(session.matrix.package).has_steps:
            plan = _plan(session, runner, task, box)
        outcome = runner.run(box, build_command(session, task), task.log)
    except CukilnError as failure:
        return Done(task, failure, builder.packages, plan)
    error = BuildError(f"{label} failed with exit status {outcome.code}") if outcome.code else None
    return Done(task, error, builder.packages, plan, (Timing.of(label, outcome),))


def _plan(session: Session, runner: Runner, task: Task, box: Box) -> Plan:
    """Plan before building, so that an impossible request is reported as bad input, as it is on `local`."""
    log, result = session.scratch / f"{task.cell.id}.plan", box.write[TOP] / "plan.json"
    unpack = shlex.join(unpack_command(box.python, session.lock.source().name, patch_files(session.lock)))
    plan = shlex.join(kit_command(box.python, "plan", f"{TOP}/plan.json"))
    outcome = runner.run(box, ["sh", "-ec", f"mkdir {TOP}/plan; cd {TOP}/plan; {unpack}; {plan}"], log)
    if outcome.code:
        failure = KitFailure(outcome._replace(output=log.read_text(errors="replace")))
        with task.log.open("a") as output:
            output.write(failure.output)
        raise failure.error
    try:
        return msgspec.json.decode(result.read_bytes() if _is_plain(result) else b"", type=Plan)
    except msgspec.DecodeError as error:
        raise BuildError(f"cannot read the cell's plan: {error}") from None


def _is_plain(path: Path) -> bool:
    """Whether a path is a regular file. A link that the build made could lead to one of the user's files."""
    return path.is_file() and not path.is_symlink()

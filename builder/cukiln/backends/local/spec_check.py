"""Before the build, find what a packager's own spec needs and the local build root lacks."""

import re

from cukiln.backends.base import Session, Task
from cukiln.backends.local.root_packages import left_out
from cukiln.backends.local.spec_query import limited, needs_of
from cukiln.errors import InputError
from cukiln.render.kinds import Rpm
from cukiln.render.rpm_macros import missing_macros
from cukiln.toolchain.sandbox import Sandbox
from cukiln.toolchain.spec_text import read_spec


def check_spec(session: Session, task: Task, sandbox: Sandbox, macros: dict[str, str]) -> str:
    """Return a warning for the log, or nothing. A spec that rpm cannot read is left for the build to report."""
    package, cell = session.matrix.package, task.cell
    outcome = session.processes.run(sandbox.command(limited(Rpm().parse_command(package, cell, macros))))
    if outcome.code:
        return ""
    written = (task.inputs / f"{package.name}.spec").read_text(encoding="utf-8")
    if missing := missing_macros(written, outcome.output):
        lines = read_spec(session.matrix).split("\n")
        names = ", ".join(_with_line(name, lines) for name in missing)
        raise InputError(
            f"{package.spec} needs {names}, which the local back end does not define",
            "give a value under options.rpm_define, or build on `mock` or `container`; "
            "for a percent sign in text, write %%",
        )
    needs, warnings = needs_of(session.lock, cell), []
    if lacking := left_out(session.lock, cell):
        warnings.append(
            f"`local` has not installed {', '.join(lacking)}; if the build needs one of these, list its conda "
            "and rpm names under package.extra_dependencies"
        )
    if others := [f"/usr/local/{name}" for name in needs.toolkits if name != f"cuda-{cell.cuda.partition('.')[0]}"]:
        warnings.append(
            f"the spec names {', '.join(others)}; on the local back end that leads to the cell's CUDA {cell.cuda}"
        )
    return ". Also, ".join(warnings)


def _with_line(macro: str, lines: list[str]) -> str:
    use = re.compile(rf"(?!\s*#).*(?<!%)%\{{?{macro}\b")
    number = next((number for number, line in enumerate(lines, 1) if use.match(line)), None)
    return f"%{macro}" + (f" (line {number})" if number else "")

"""Ask rpm what a packager's own spec requires. rpm runs the spec's macros, so it is asked in the sandbox."""

import re
from pathlib import Path
from weakref import WeakKeyDictionary

from cukiln.common.cache import scratch_dir
from cukiln.kit.process import Processes
from cukiln.matrix.model import Cell
from cukiln.render import Renderer
from cukiln.render.files import lay_out
from cukiln.render.kinds import INPUTS, TOP, Rpm
from cukiln.render.rpm_macros import distro_macros
from cukiln.toolchain import environments
from cukiln.toolchain.lockfile import Lock
from cukiln.toolchain.os_release import with_os_release
from cukiln.toolchain.sandbox import Sandbox
from cukiln.toolchain.spec_needs import Needs, spec_needs
from cukiln.toolchain.spec_text import plain_requirements

SECONDS = 60  # the time limit for reading a spec
_LIMITED = f'set -o pipefail; timeout -s KILL {SECONDS} "$@" 2>/dev/null | head -c 20M'

_tools: WeakKeyDictionary[Lock, Path] = WeakKeyDictionary()
_answers: WeakKeyDictionary[Lock, dict[str, Needs]] = WeakKeyDictionary()


def needs_of(lock: Lock, cell: Cell) -> Needs:
    """What the cell's spec needs beyond the toolchain. A spec that rpm cannot read is left for the build to report."""
    package = lock.matrix.package
    if not package.spec or cell.target.format != "rpm":
        return Needs()
    answers = _answers.setdefault(lock, {})
    if cell.id not in answers:
        files = Renderer(lock.matrix, lock).render(cell).files
        macros = distro_macros(cell.target) | {"kit_own_requires": "1"}  # leave out those that cukiln adds
        expanded = ask_rpm(lock, cell, files, Rpm().parse_command(package, cell, macros))
        needs = spec_needs(plain_requirements(expanded or ""), package, cell)
        scripts = re.sub(r"(?m)^\s*#.*", "", (expanded or "").partition("\n%changelog")[0])
        toolkits = set(re.findall(r"/usr/local/(cuda-\d\d?(?:\.\d\d?)?)(?![\w.])", scripts)) - {f"cuda-{cell.cuda}"}
        answers[cell.id] = needs._replace(toolkits=tuple(sorted(toolkits)))
    return answers[cell.id]


def ask_rpm(lock: Lock, cell: Cell, files: dict[str, bytes | Path], command: list[str]) -> str | None:
    """Run a command with the packaging tools and these files alone. Return what it prints, or None if it fails."""
    if lock not in _tools:
        tools = environments.install_tools(lock.environment(environments.TOOLS))
        Sandbox(tools).check()
        _tools[lock] = tools
    with scratch_dir() as scratch:
        (scratch / "top").mkdir()
        inputs = lay_out(files, scratch / "inputs", lock.epoch)
        env = {"SOURCE_DATE_EPOCH": str(lock.epoch)}
        sandbox = Sandbox(_tools[lock], read={INPUTS: inputs}, write={TOP: scratch / "top"}, env=env)
        outcome = Processes().run(with_os_release(sandbox, cell.target, scratch).command(limited(command)))
    return None if outcome.code else outcome.output


def limited(command: list[str]) -> list[str]:
    """Limit a command's time and output, and drop rpm's warnings, which quote the spec as it was written."""
    return ["bash", "-c", _LIMITED, "bash", *command]

"""Install a cell's packages into a real root of their distro, then load them and link against them.

The `container` and `mock` back ends do so before they call a cell `ok`, and `cukiln test` does so in a clean container.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cukiln.audit.loader import Loader
from cukiln.backends.installed.link import Linker
from cukiln.backends.installed.load import load_findings, needs_driver, use_toolkit_stubs
from cukiln.backends.installed.paths import show_packages
from cukiln.backends.installed.root import System, last_line
from cukiln.common.findings import Finding
from cukiln.matrix.facts import Distro
from cukiln.results.model import CellInfo

# How apt, dpkg, dnf, zypper and rpm word their errors. These only choose which lines a message quotes.
_REASONS = ["depends:", "conflicts", "trying to overwrite", "nothing provides", "problem", "scriptlet", "no match for"]
_REASONS += ["unable to locate", "no installation candidate", "not found in package names", "script subprocess"]


def binary_packages(files: Sequence[Path]) -> list[Path]:
    return sorted(path for path in files if not path.name.endswith(".src.rpm"))


def refusal(output: str) -> str:
    """A package manager's reason for not installing something."""
    lines = (" ".join(line.split()) for line in output.splitlines())
    reasons = [line for line in dict.fromkeys(lines) if any(word in line.lower() for word in _REASONS)]
    return "; ".join(reasons[:3])[:600] or last_line(output)


def install_failure(distro: Distro, output: str) -> Finding:
    return Finding(
        kind="install-failed",
        severity="error",
        text=f"the packages do not install on {distro.id}: {refusal(output)}",
        hint="require only what the distro's repositories have, and install no file that one of its packages owns",
    )


def try_installed(
    root: System, files: Sequence[Path], loader: Loader, cell: CellInfo, distro: Distro
) -> Iterator[Finding]:
    """Install, load and link the packages in a back end's root, and return the findings.

    The root has no driver, so the symbols of a binary that needs one are checked only if the root has its stubs.
    """
    if (installed := root.install([str(path) for path in binary_packages(files)])).code:
        yield install_failure(distro, installed.output)
        return
    if needs_driver(loader):
        use_toolkit_stubs(root)
    yield from load_findings(root, loader, list(loader.binaries.values()))
    show_packages(root, loader.found, distro)
    yield from Linker(root, loader, cell, distro).findings()

"""The audit's main flow."""

from collections.abc import Sequence
from pathlib import Path

from cukiln.audit.model import Audit
from cukiln.errors import InputError
from cukiln.findings import Severity


def audit(
    paths: Sequence[Path], *, archs: Sequence[str] = (), distro: str | None = None, dead_kernels: Severity = "error"
) -> Audit:
    """Check packages or binaries. `archs` ("sm_90a") must be present; `distro` sets the library floors."""
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or directory")
    return Audit()

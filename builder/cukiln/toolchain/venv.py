"""A Python environment for the sandbox. It is put together from unpacked wheels by mounts, so nothing is copied."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cukiln.common.files import digest
from cukiln.kit.pool import as_finished
from cukiln.toolchain import conda, environments, wheels
from cukiln.toolchain.sandbox import Sandbox
from cukiln.toolchain.wheels import SITE, VENV_MOUNT
from cukiln.toolchain.wheels import python_specs as python_specs

# Under /build, so that the engine hashes each file that a compile reads. It assumes that /opt has only the pinned
# compilers.
PYTHON_MOUNT, _PARTS_MOUNT, _BYTECODE = "/build/python", "/build/wheels", "/tmp/bytecode"
PYTHON = f"{VENV_MOUNT}/bin/python"


def _install_python(pins: conda.Pins) -> Path:
    return conda.install(pins, PYTHON_MOUNT)


class Venv(NamedTuple):
    version: str
    python: conda.Pins
    packages: wheels.Pins
    torch_index: str | None

    def install(self, scratch: Path) -> list[Path]:
        """Python's prefix, and then the directory of each wheel."""

        def one(file: str) -> Path:
            return environments.once_per_run(scratch, wheels.install, file, self.packages[file], self.torch_index)

        parts = dict(as_finished(one, list(self.packages), 4, lambda: None))
        return [
            environments.once_per_run(scratch, _install_python, self.python),
            *map(parts.__getitem__, self.packages),
        ]

    def added_to(self, sandbox: Sandbox, installed: Sequence[Path], home: Path, cache: Path) -> Sandbox:
        """Mount the environment into a sandbox. It is laid out in the new directory `home`.

        Its bytecode is kept beside the project's `cache` and not in it, because a build could leave a link there.
        """
        python, *parts = installed
        (home / "bin").mkdir(parents=True)
        (home / SITE).mkdir()
        (home / f"lib/python{self.version}").mkdir(parents=True)
        (home / f"lib/python{self.version}/site-packages").symlink_to(f"../../{SITE}")
        (home / "pyvenv.cfg").write_text(f"home = {PYTHON_MOUNT}/bin\ninclude-system-site-packages = false\n")
        for name in ("python", "python3", f"python{self.version}"):
            (home / "bin" / name).symlink_to(f"{PYTHON_MOUNT}/bin/python{self.version}")
        mounts = {PYTHON_MOUNT: python, VENV_MOUNT: home}
        _merge(parts, Path(), home, mounts)
        # Cache bytecode only for read-only files. A project's own files all have the same mtime, so Python would miss a
        # change to one.
        kept = cache.with_name(f"{cache.name}-bytecode-{digest(self.python, self.packages)[:16]}")
        writable = {f"{_BYTECODE}{mount}": kept / Path(mount).name for mount in (PYTHON_MOUNT, VENV_MOUNT)}
        for directory in writable.values():
            directory.mkdir(parents=True, exist_ok=True)
        env = {"PYTHONPATH": f"{VENV_MOUNT}/{SITE}", "PYTHONPYCACHEPREFIX": _BYTECODE, "PYTHONHASHSEED": "0"}
        return sandbox.plus(read=mounts, write=writable, env=env | {"VIRTUAL_ENV": VENV_MOUNT})


def _merge(parts: Sequence[Path], inside: Path, home: Path, mounts: dict[str, Path]) -> None:
    """Merge the same directory of several wheels. If two files have the same name, the first wins.

    Directories are mounted and not linked, so that `..` in a run path leads to the other wheels.
    """
    holders = defaultdict(list)
    for part in parts:
        for entry in (part / inside).iterdir():
            holders[inside / entry.name].append(part)
    for name, (first, *others) in holders.items():
        is_new = not (home / name).is_symlink() and not (home / name).exists()
        if not (first / name).is_dir():
            if is_new:
                mounts[f"{_PARTS_MOUNT}/{first.name}"] = first
                (home / name).symlink_to(f"{_PARTS_MOUNT}/{first.name}/{name}")
        elif is_new and not others:
            (home / name).mkdir()
            mounts[f"{VENV_MOUNT}/{name}"] = first / name
        elif not (home / name).is_symlink() and not (home / name).is_file():
            (home / name).mkdir(exist_ok=True)
            _merge([part for part in (first, *others) if (part / name).is_dir()], name, home, mounts)

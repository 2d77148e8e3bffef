"""Turn a prefix of this machine's packages into that of a cross build.

Afterwards `bin` has this machine's programs, while `lib`, `include` and the toolkit have the other CPU's files, at the
paths where a native build has them.
"""

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from cukiln.common.files import write_json
from cukiln.kit.cpu import CPUS, Cpu
from cukiln.kit.packaging.conda import DEPENDS
from cukiln.matrix.support import BUILDER
from cukiln.toolchain import conda
from cukiln.toolchain.cross import emulator, nvidia


def target_of_pins(pins: Iterable[str]) -> Cpu:
    subdirs = {file.partition("/")[0] for file in pins}
    return next((cpu for cpu in CPUS.values() if cpu != BUILDER and cpu.conda in subdirs), BUILDER)


def for_builder(pins: conda.Pins) -> conda.Pins:
    """The packages that the prefix starts from."""
    return {file: sha256 for file, sha256 in pins.items() if file.startswith((f"{BUILDER.conda}/", "noarch/"))}


def convert(prefix: Path, mount: str, pins: conda.Pins) -> None:
    cpu = target_of_pins(pins)
    # These two run the prefix's compilers, which need their libraries in place.
    emulator.install(prefix, mount, cpu)
    nvidia.retarget(prefix, cpu)
    _set_own_libraries_aside(prefix)
    _correct_records(prefix, cpu)
    libraries = conda.install({file: sha256 for file, sha256 in pins.items() if file.startswith(cpu.conda)}, mount)
    write_json(prefix / DEPENDS, conda.depends(prefix) | conda.depends(libraries))
    _merge(libraries, prefix)
    wheels = {file: sha256 for file, sha256 in pins.items() if file.endswith(".whl")}
    for name, version, files in nvidia.add_wheels(prefix, cpu, wheels):
        write_json(
            prefix / f"conda-meta/{name}-{version}-pypi.json", {"name": name, "version": version, "files": files}
        )
    for specs in prefix.glob(f"lib/gcc/{cpu.triple}/*/specs"):  # a native GCC searches its prefix by itself
        text = f"{specs.read_text().rstrip()}\n\n*link_libgcc:\n+ -L{mount}/lib\n\n"
        specs.unlink()  # it may be a hard link into the package cache
        specs.write_text(text)


def _set_own_libraries_aside(prefix: Path) -> None:
    """The programs find theirs in the sandbox's /lib64, since the loader passes over those of another CPU."""
    system = prefix / BUILDER.sysroot / "lib64"
    for library in list((prefix / "lib").glob("*.so*")):
        library.replace(system / library.name)
    for archive in (prefix / "lib").glob("*.a"):
        archive.unlink()
    for directory in ("include", "lib/pkgconfig", "lib/cmake"):
        shutil.rmtree(prefix / directory, ignore_errors=True)
    (prefix / "include").mkdir()


def _correct_records(prefix: Path, cpu: Cpu) -> None:
    """Have conda-meta list the files as they are now. The build root and the kit look packages up there."""
    for path in (prefix / "conda-meta").glob("*.json"):
        record = json.loads(path.read_bytes())
        files = (file.replace(BUILDER.toolkit, cpu.toolkit) for file in record.get("files", ()))
        kept = [file for file in files if os.path.lexists(prefix / file)]
        path.unlink()
        if kept or record["name"] == "cuda-version":
            renamed = path.with_stem(f"{path.stem}-{BUILDER}")  # the other CPU's package may have the same name
            write_json(renamed, {"name": record["name"], "version": record["version"], "files": kept})


def _merge(source: Path, target: Path) -> None:
    """Add what `target` lacks. Of two programs with one name, the one that runs without qemu stays."""
    for path in source.iterdir():
        new = target / path.name
        if path.is_dir() and not path.is_symlink():
            if not os.path.lexists(new):
                new.mkdir()
            _merge(path, new)
        elif not os.path.lexists(new):
            shutil.copy2(path, new, follow_symlinks=False)

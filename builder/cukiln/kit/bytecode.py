"""Cache the bytecode of the kit's modules, which Python would otherwise compile from kit.pyz twice at every start.

The archive cannot contain it, because a source package must not depend on the Python that wrote it. This module is
itself loaded without the cache, before each compiler call, so it imports almost nothing.
"""

# ruff: noqa: PTH103, PTH123

from __future__ import annotations

import marshal
import os
import sys
from _imp import source_hash
from importlib.machinery import ModuleSpec, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from zipimport import zipimporter


def _digest(data: bytes) -> bytes:
    return source_hash(0, data)


class _Loader(SourceFileLoader):
    archive: zipimporter
    directory: str

    def get_data(self, path: str) -> bytes:
        return self.archive.get_data(path)

    def get_code(self, fullname: str) -> CodeType:
        """Load a module through the cache.

        An entry is keyed by the source and the Python, and starts with a checksum.
        """
        source = self.get_data(self.path)
        name = _digest(os.fsencode(f"{sys.version} {sys.flags.optimize} {self.path}") + source)
        entry = f"{self.directory}/{name.hex()}"
        try:
            with open(entry, "rb") as file:
                checksum, data = file.read(len(name)), file.read()
            if checksum == _digest(name + data):
                code: CodeType = marshal.loads(data)
                return code
        except OSError:
            pass
        code = self.source_to_code(source, self.path)
        data = marshal.dumps(code)
        try:
            os.makedirs(self.directory, exist_ok=True)
            # Not atomic: a concurrent reader sees a wrong checksum, and compiles instead.
            with open(entry, "wb") as file:
                file.write(_digest(name + data) + data)
        except OSError:
            pass
        return code


class _Finder:
    def __init__(self, archive: zipimporter, directory: str) -> None:
        self.archive, self.directory = archive, directory

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if not name.startswith("kit."):
            return None
        stem = f"{self.archive.archive}/{name.replace('.', '/')}"
        for path in (f"{stem}.py", f"{stem}/__init__.py"):
            loader = _Loader(name, path)
            loader.archive, loader.directory = self.archive, self.directory
            try:
                loader.get_data(path)
            except OSError:
                continue
            spec = ModuleSpec(name, loader, origin=path)
            spec.has_location, spec.submodule_search_locations = True, [stem] if loader.is_package(name) else None
            return spec
        return None


def keep(loader: object) -> None:
    """Turn the cache on, if `loader` reads the kit from an archive and the build has a directory for it."""
    top = os.environ.get("KIT_CACHE") or os.environ.get("KIT_TEMP")
    if top and hasattr(loader, "archive"):
        sys.meta_path.insert(0, _Finder(loader, f"{top}/bytecode"))  # type: ignore[arg-type]

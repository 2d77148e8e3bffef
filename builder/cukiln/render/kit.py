"""The kit as one runnable file."""

import io
import zipfile
from functools import cache
from pathlib import Path

import cukiln.kit


@cache
def kit_archive() -> bytes:
    """Stored, not compressed, so that the bytes do not depend on a zlib version."""
    package = Path(cukiln.kit.__file__).parent
    files = {f"kit/{path.relative_to(package)}": path.read_bytes() for path in sorted(package.rglob("*.py"))}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in {"__main__.py": b"from kit.main import main\n\nmain()\n", **files}.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return buffer.getvalue()

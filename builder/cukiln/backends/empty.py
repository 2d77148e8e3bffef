"""Drop the RPMs that contain no file. A spec must declare its subpackages before it is known which get files."""

from contextlib import suppress
from pathlib import Path

from cukiln.errors import InputError
from cukiln.formats.packages import open_package


def drop_empty_packages(directory: Path) -> None:
    """Delete empty RPMs, unless another package requires them. Do not use this on a packager's own spec."""
    names: dict[Path, str] = {}
    required: set[str] = set()
    empty = []
    for path in sorted(directory.glob("*.rpm")):
        with suppress(InputError), open_package(path) as contents:  # the audit reports a damaged package
            if contents.is_source:
                continue
            names[path] = name = contents.headers.get("name", "")
            if any(member.kind != "directory" for member, _ in contents.members):
                required |= {one.partition("(")[0] for one in contents.requires} - {name}
            else:
                empty.append(path)
    for path in empty:
        if names[path] not in required and names[path] != min(names.values(), key=len):
            path.unlink()

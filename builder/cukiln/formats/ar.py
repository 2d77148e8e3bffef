"""The `ar` format of static libraries and Debian packages."""

from collections.abc import Iterator

from cukiln.formats.elf import cut

MAGIC = b"!<arch>\n"


def read_ar(data: memoryview) -> Iterator[tuple[str, memoryview]]:
    """Each member's name and bytes, except for the symbol index."""
    offset, long_names = len(MAGIC), b""
    while offset < len(data):
        header = bytes(cut(data, offset, 60))
        if not header[48:58].strip().isdigit():
            raise EOFError
        name, size = header[:16].rstrip(), int(header[48:58])
        content = cut(data, offset + 60, size)
        offset += 60 + size + size % 2
        if name == b"//":
            long_names = bytes(content)
        elif name not in (b"/", b"/SYM64/"):
            if name.startswith(b"/"):
                start = int(name[1:])
                name = long_names[start : start + 4096].partition(b"\n")[0]
            yield name.removesuffix(b"/").decode(errors="replace"), content

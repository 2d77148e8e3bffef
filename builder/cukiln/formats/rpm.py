"""The RPM file format: a lead, two headers of tagged values, and a compressed cpio archive."""

import io
import stat
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from cukiln.formats.limits import MAX_FILES, MAX_HEADER, Budget
from cukiln.formats.payload import Contents, Expanded, Kind, Member, Readable, chunks, read_exactly

MAGIC = b"\xed\xab\xee\xdb"
_LEAD_SIZE = 96
_MAX_PATH = 4096
_MAX_TAGS = 1024
_INTEGERS = {1: "B", 2: "B", 3: "H", 4: "I", 5: "Q"}
_BINARY = 7
_FILESIZES, _FILEMODES, _FILEMTIMES, _FILELINKTOS, _FILEFLAGS = 1028, 1030, 1034, 1036, 1037
_FILEUSERNAME, _FILEGROUPNAME, _REQUIRENAME, _FILEINODES = 1039, 1040, 1049, 1096
_DIRINDEXES, _BASENAMES, _DIRNAMES, _LONGFILESIZES = 1116, 1117, 1118, 5008
_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFDIR: "directory", stat.S_IFLNK: "symlink"}
_GHOST = 64  # a file that is listed but not shipped
_NAMES = {
    1000: "name",
    1001: "version",
    1002: "release",
    1003: "epoch",
    1004: "summary",
    1005: "description",
    1006: "buildtime",
    1007: "buildhost",
    1010: "distribution",
    1011: "vendor",
    1014: "license",
    1015: "packager",
    1020: "url",
    1022: "arch",
    1044: "sourcerpm",
    1047: "provides",
    1049: "requires",
    1054: "conflicts",
    1064: "rpmversion",
    1080: "changelogtime",
    1082: "changelogtext",
    1090: "obsoletes",
    1094: "cookie",
    1122: "optflags",
    1125: "payloadcompressor",
    1126: "payloadflags",
    1132: "platform",
    1146: "sourcepkgid",
    5099: "spec",
}
_SIGNATURES = {267, 268, 278, 1002, 1005}  # in the signature header

Tags = dict[int, list[Any]]


def _read_header(file: Readable) -> Tags:
    magic, count, size = struct.unpack(">4s4xII", file.read(16))
    if magic != b"\x8e\xad\xe8\x01" or count > _MAX_TAGS:
        raise ValueError("its header is damaged")
    index = file.read(16 * count)
    store = read_exactly(file, size, MAX_HEADER)
    tags: Tags = {}
    entries = sorted(struct.iter_unpack(">IIII", index), key=lambda entry: entry[2])
    for (tag, kind, offset, length), end in zip(entries, [*(entry[2] for entry in entries[1:]), size], strict=False):
        data = store[offset:end]
        if length > 20 * MAX_FILES and kind != _BINARY:
            raise ValueError(f"its header lists more than the limit of {MAX_FILES} files")
        if kind in _INTEGERS:
            tags[tag] = list(struct.unpack_from(f">{length}{_INTEGERS[kind]}", data))
        elif kind == _BINARY:
            tags[tag] = [data[:length].hex()]
        else:
            tags[tag] = [text.decode(errors="replace") for text in data.split(b"\0", length)[:length]]
    return tags


def read_front(file: io.FileIO) -> tuple[bool, Tags]:
    """Whether this is a source package, and its signature header. Signing rewrites nothing that follows."""
    (is_source,) = struct.unpack(">7x?88x", file.read(_LEAD_SIZE))
    signature = _read_header(file)
    file.read(-file.tell() % 8)
    return is_source, signature


def open_rpm(file: io.FileIO, data: memoryview, budget: Budget) -> Contents:
    is_source, signature = read_front(file)
    tags = _read_header(file)
    headers = {name: ", ".join(map(str, tags[tag])) for tag, name in _NAMES.items() if tag in tags}
    headers["signature"] = "".join(str(signature[tag][0]) for tag in sorted(_SIGNATURES & signature.keys()))
    return Contents(
        headers,
        tuple(map(str, tags.get(_REQUIRENAME, []))),
        _members(tags, Expanded(data[file.tell() :], budget)),
        is_source,
    )


def _listed(tags: Tags) -> list[Member]:
    """The files as the header describes them, which is what rpm installs."""
    sizes = tags.get(_LONGFILESIZES) or tags.get(_FILESIZES, [])
    members = []
    for index, base in enumerate(tags.get(_BASENAMES, [])):
        mode = int(tags[_FILEMODES][index])
        members.append(
            Member(
                path=f"{tags[_DIRNAMES][int(tags[_DIRINDEXES][index])]}{base}".lstrip("/"),
                kind=_KINDS.get(stat.S_IFMT(mode), "other"),
                mode=stat.S_IMODE(mode),
                mtime=int(tags[_FILEMTIMES][index]),
                owner=f"{tags[_FILEUSERNAME][index]}:{tags[_FILEGROUPNAME][index]}",
                size=int(sizes[index]),
                target=str(tags[_FILELINKTOS][index]),
            )
        )
    return members


def _members(tags: Tags, payload: Expanded) -> Iterator[tuple[Member, Readable | None]]:
    listed = _listed(tags)
    by_path = {member.path: index for index, member in enumerate(listed)}
    inodes = tags.get(_FILEINODES) or list(range(len(listed)))
    links_left = Counter(
        inodes[i] for i, member in enumerate(listed) if member.kind == "file" and not int(tags[_FILEFLAGS][i]) & _GHOST
    )
    waiting: dict[int, list[Member]] = defaultdict(list)
    for index in _entries(payload, by_path):
        member, inode = listed[index], inodes[index]
        if member.kind == "file":
            links_left[inode] -= 1
            if links_left[inode] > 0:  # of several hard links, the last carries the data
                waiting[inode].append(member)
                continue
        end = payload.position + (member.size if member.kind in ("file", "symlink") else 0)
        yield member, payload
        for _ in chunks(payload, end + -end % 4 - payload.position):
            pass
        for link in waiting.pop(inode, []):
            yield link._replace(kind="hardlink", target=member.path), None


def _entries(payload: Expanded, by_path: dict[str, int]) -> Iterator[int]:
    """Read up to each file's data, and give its position in the header's list."""
    for _ in range(len(by_path) + 1):
        magic = read_exactly(payload, 6, 6)
        if magic == b"07070X":  # the short form, used for files over 4 GiB and by rpm 6
            yield int(read_exactly(payload, 10, 10)[:8], 16)
            continue
        if magic not in (b"070701", b"070702"):
            break
        length = int(read_exactly(payload, 104, 104)[88:96], 16)
        name = read_exactly(payload, length + -(110 + length) % 4, _MAX_PATH).rstrip(b"\0").decode(errors="replace")
        if name == "TRAILER!!!":
            return
        yield by_path[name.removeprefix("./").lstrip("/")]
    raise ValueError("its payload is damaged, or uses an unknown compressor")

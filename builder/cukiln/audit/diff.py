"""Trace how two packages differ: from package to file to section to kernel, with the likely cause."""

import io
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from cukiln.audit.device import find_fatbins, read_modules
from cukiln.audit.explain import UNKNOWN, explain, same_bytes
from cukiln.audit.package import unpack
from cukiln.formats import ar, rpm
from cukiln.formats.elf import Elf, is_elf, map_file
from cukiln.formats.limits import Budget, reading
from cukiln.formats.packages import package_format
from cukiln.formats.payload import Member

REPACKED = "the same files, packed differently: their order, compression or headers"
_FATBIN_SECTIONS = (".nv_fatbin", "__nv_relfatbin")
_DERIVED = "a result of the other differences in this file"
_DERIVED_SECTIONS = (".note.gnu.build-id", ".gnu_debuglink", ".gnu_debugaltlink", ".gnu_debugdata")
_HEADER_CAUSES = {
    "buildtime": "the clock; take the build time from SOURCE_DATE_EPOCH",
    "buildhost": "the host's name; set _buildhost",
    "cookie": "the host's name or the clock",
    "signature": "signing; compare packages before they are signed",
    "sourcepkgid": "the source package differs",
    "rpmversion": "another version of rpm",
}
_MEMBER_CAUSES = {
    "kind": "the type of file",
    "mode": "permissions: the umask",
    "mtime": "modification times; clamp them to SOURCE_DATE_EPOCH",
    "owner": "ownership: the building user",
    "target": "the link's target",
}


class Difference(msgspec.Struct, frozen=True, kw_only=True):
    """One place where two builds differ. Its location is as deep as the trace could go."""

    cause: str
    file: str | None = None  # None for the package's own headers
    member: str | None = None  # the object file, in a static library
    section: str | None = None
    arch: str | None = None
    kernel: str | None = None
    field: str | None = None  # a header, or an attribute of the file
    before: str = ""
    after: str = ""
    count: int = 1  # how many files differ in `field`; `file` is the first of them

    def __str__(self) -> str:
        place = " > ".join(filter(None, (self.file, self.member, self.section, self.arch, self.kernel, self.field)))
        more = f" (and {self.count - 1} more files)" if self.count > 1 else ""
        values = f" ({self.before!r} became {self.after!r})" if self.before != self.after else ""
        return f"{place or 'package'}{more}: {self.cause}{values}"


def diff_packages(a: Path, b: Path) -> tuple[Difference, ...]:
    """The differences between two packages or two plain files, those with a known cause first.

    The result is empty exactly when their bytes are the same.
    """
    are_packages = all([package_format(a), package_format(b)])
    if same_bytes(map_file(a), map_file(b)):
        return ()
    found = list(_diff_unpacked(a, b) if are_packages else _diff_files(a, b, a.name))
    found = found or [Difference(cause=REPACKED)]
    return tuple(sorted(found, key=lambda one: (one.cause == _DERIVED, one.cause == UNKNOWN, bool(one.field))))


def same_unsigned(a: Path, b: Path) -> bool:
    """Whether two packages have the same bytes, apart from the front of an RPM, where its signatures go."""
    return same_bytes(_unsigned(a), _unsigned(b))


def _unsigned(package: Path) -> memoryview:
    if package_format(package) != "rpm":
        return map_file(package)
    with reading(package), io.FileIO(package) as file:
        rpm.read_front(file)
        return map_file(package)[file.tell() :]


def _diff_unpacked(a: Path, b: Path) -> Iterator[Difference]:
    with tempfile.TemporaryDirectory(prefix="cukiln-diff-") as scratch:
        roots = Path(scratch, "a"), Path(scratch, "b")
        old, new = unpack(a, roots[0]), unpack(b, roots[1])
        for name in sorted({*old.headers, *new.headers}):
            before, after = old.headers.get(name, ""), new.headers.get(name, "")
            if before != after:
                cause = _HEADER_CAUSES.get(name, "the package's metadata")
                yield Difference(field=name, cause=cause, before=before[:200], after=after[:200])

        was, now = ({member.path: member for member in package.members} for package in (old, new))
        for path in sorted(was.keys() ^ now.keys()):
            yield Difference(file=path, cause=_DERIVED if "/.build-id/" in path else _only_in(path in was))
        pairs = [(member, now[path]) for path, member in was.items() if path in now]
        yield from _diff_attributes(pairs)
        for first, second in pairs:
            if first.kind == second.kind == "file":
                yield from _diff_files(roots[0] / first.path, roots[1] / first.path, first.path)


def _only_in(first: bool) -> str:
    return f"only in the {'first' if first else 'second'} build"


def _diff_attributes(pairs: list[tuple[Member, Member]]) -> Iterator[Difference]:
    for field, cause in _MEMBER_CAUSES.items():
        if changed := [pair for pair in pairs if getattr(pair[0], field) != getattr(pair[1], field)]:
            before, after = (format(getattr(member, field), "04o" if field == "mode" else "") for member in changed[0])
            file = changed[0][0].path
            yield Difference(file=file, field=field, cause=cause, before=before, after=after, count=len(changed))


def _diff_files(a: Path, b: Path, name: str) -> Iterator[Difference]:
    old, new = map_file(a), map_file(b)
    if same_bytes(old, new):
        return
    with reading(name):
        found = _diff_archives(old, new) if old[:8] == new[:8] == ar.MAGIC else _diff_bytes(old, new)
        yield from (replace(one, file=name) for one in found)


def _numbered(parts: Iterator[tuple[str, memoryview]]) -> dict[str, memoryview]:
    """Give repeated names a number, because archive members and sections may share a name."""
    seen: Counter[str] = Counter()
    numbered = {}
    for name, data in parts:
        seen[name] += 1
        numbered[name if seen[name] == 1 else f"{name} ({seen[name]})"] = data
    return numbered


def _changed(old: Mapping[str, memoryview], new: Mapping[str, memoryview]) -> list[str]:
    return [
        name for name in {**old, **new} if name not in old or name not in new or not same_bytes(old[name], new[name])
    ]


def _diff_archives(a: memoryview, b: memoryview) -> Iterator[Difference]:
    old, new = _numbered(ar.read_ar(a)), _numbered(ar.read_ar(b))
    changed = _changed(old, new)
    for name in changed:
        if name in old and name in new:
            yield from (replace(one, member=name) for one in _diff_bytes(old[name], new[name]))
        else:
            yield Difference(member=name, cause=_only_in(name in old))
    if list(old) != list(new) and old.keys() == new.keys():
        yield Difference(cause="the order of the archive's members: unsorted inputs or the locale")
    elif not changed:
        yield Difference(cause="times or owners in the archive; run ar in deterministic mode (D)")


def _explained(a: memoryview, b: memoryview, **place: str) -> Difference:
    return replace(Difference(**explain(a, b)._asdict()), **place)


def _diff_bytes(a: memoryview, b: memoryview) -> Iterator[Difference]:
    if not is_elf(a) or not is_elf(b):
        yield _explained(a, b)
        return
    old, new = _sections(a), _sections(b)
    changed = _changed(old, new)
    for name in changed:
        if name not in old or name not in new:
            yield Difference(section=name, cause=_only_in(name in old))
        elif name in _DERIVED_SECTIONS:
            yield Difference(section=name, cause=_DERIVED)
        elif name in _FATBIN_SECTIONS:
            yield from (replace(one, section=name) for one in _diff_device_code(old[name], new[name]))
        elif name == ".comment":
            yield _explained(old[name], new[name], section=name, cause="another compiler or linker")
        else:
            yield _explained(old[name], new[name], section=name)
    if not changed:
        yield Difference(cause="the same sections, with other headers or padding")


def _sections(data: memoryview) -> dict[str, memoryview]:
    elf = Elf(data)
    return _numbered((section.name, elf.read(section)) for section in elf.sections[1:])


def _kernels(data: memoryview) -> dict[tuple[str, str], set[str]]:
    digests: dict[tuple[str, str], set[str]] = {}
    for module in read_modules(data, "", {}):
        for kernel in module.kernels:
            digests.setdefault((kernel.arch, kernel.name), set()).add(kernel.digest)
    return digests


def _diff_device_code(a: memoryview, b: memoryview) -> Iterator[Difference]:
    """Kernels whose instructions differ, then whatever else differs in the modules: strings, data and names."""
    old, new = _kernels(a), _kernels(b)
    found = {}
    for arch, name in sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key)):
        both = (arch, name) in old and (arch, name) in new
        cause = "other instructions: the compiler, its flags or a constant" if both else _only_in((arch, name) in old)
        found[arch, name] = Difference(arch=arch, kernel=name, cause=cause)

    budget = Budget(len(a) + len(b))
    first, second = ([image for images in find_fatbins(data) for image in images] for data in (a, b))
    for was, now in zip(first, second, strict=False):
        if was.arch == now.arch and not same_bytes(was.stored, now.stored):
            one = _explained(was.load(budget), now.load(budget), arch=was.arch)
            if one.cause != UNKNOWN:
                found.setdefault((was.arch, one.cause), one)
    yield from found.values() or [Difference(cause="the same instructions, with other data, names or compression")]

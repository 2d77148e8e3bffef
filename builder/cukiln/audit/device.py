"""The GPU code inside one file: a library, an executable, an object, an archive, a fat binary, a cubin or PTX."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from cukiln.audit.dead import Verdict, judge, why_dead
from cukiln.errors import InputError
from cukiln.formats import ar, fatbin
from cukiln.formats.cubin import cubin_target, cubin_toolkit, read_cubin
from cukiln.formats.elf import EM_CUDA, Elf, is_elf
from cukiln.formats.embedded import embedded_code
from cukiln.formats.fatbin import Image
from cukiln.formats.kernels import Body, Kernel
from cukiln.formats.limits import Budget, reading
from cukiln.formats.ptx import ptx_target, ptx_version, read_ptx
from cukiln.kit.arch import Arch


class Module(NamedTuple):
    """The kernels of one source file in one form, SASS or PTX, for one architecture."""

    arch: str
    code: str
    kernels: tuple[Kernel, ...]
    readable: bool = True
    file: str = ""
    is_whole_file: bool = False  # it is a cubin, a fat binary or a PTX file, not part of a host binary
    for_driver: bool = False  # the program loads it through the driver API, so nvcc's arch flags may not apply to it
    version: tuple[int, int] = (0, 0)  # PTX: its ISA version. SASS: the oldest CUDA release whose driver can read it


Seen = dict[bytes, list[Module]]  # the sources that were read already, by their hashes


def find_fatbins(data: memoryview) -> Iterator[list[Image]]:
    """Find the fat binaries in `data`, one per source file. Archives are opened, but not archives inside them."""
    for member in _members(data):
        yield from _find_in_file(member)


def _members(data: memoryview) -> list[memoryview]:
    return [member for _, member in ar.read_ar(data)] if data[:8] == ar.MAGIC else [data]


def _is_host_code(data: memoryview) -> bool:
    return is_elf(data) and int.from_bytes(data[18:20], "little") != EM_CUDA


def _find_in_file(data: memoryview) -> Iterator[list[Image]]:
    if data[:4] == fatbin.MAGIC:
        yield from fatbin.read_fatbins(data)
    elif _is_host_code(data):
        elf = Elf(data)
        linked, relocatable = elf.named(".nv_fatbin"), elf.named("__nv_relfatbin")
        yield from fatbin.read_fatbins(linked or relocatable)
        # The device link makes only SASS. For a newer GPU the driver links the objects' PTX, if every object has PTX.
        objects = fatbin.read_fatbins(relocatable) if linked else ()
        if all(ptx := [[image for image in images if image.code == "ptx"] for images in objects]):
            yield from ptx
    elif is_elf(data):
        yield [Image("sass", *cubin_target(Elf(data)), data)]


def _find_loose(data: memoryview) -> Iterator[list[Image]]:
    """Like `_find_in_file`, where `data` may also be PTX."""
    if data[:4] != fatbin.MAGIC and not is_elf(data) and (target := ptx_target(data)):
        yield [Image("ptx", *target, data, version=ptx_version(data))]
    yield from _find_in_file(data)


def read_modules(data: memoryview, file: str, seen: Seen) -> Iterator[Module]:
    """Read a file's GPU modules. A source in `seen` is not analysed again, and keeps the name of its first file."""
    budget, is_ptx = Budget(len(data)), file.endswith(".ptx")
    hosts = list(filter(_is_host_code, _members(data)))

    def read(sources: Iterable[list[Image]], for_driver: bool) -> Iterator[Module]:
        for images in sources:
            key = b"".join(hashlib.sha256(image.stored).digest() + image.arch.encode() for image in images)
            if key not in seen:
                seen[key] = list(_read_source(images, file, budget))
            yield from (one._replace(file=file, is_whole_file=not hosts, for_driver=for_driver) for one in seen[key])

    yield from read(_find_loose(data) if is_ptx else find_fatbins(data), is_ptx)
    for code in (code for host in hosts for code in embedded_code(Elf(host))):
        with suppress(InputError), reading(file):  # plain data can look like GPU code by chance
            yield from [module for module in read(_find_loose(code), True) if module.kernels]


def _read_image(image: Image, data: memoryview, file: str) -> tuple[str, Iterator[tuple[Kernel, Body | None]] | None]:
    """Read one cubin or PTX image.

    Older toolkits leave the `a` of sm_90a out of the fat binary's header, so the arch in the image is also read.
    """
    if image.code == "sass" and is_elf(data):
        elf = Elf(data)
        arch = image.arch if image.suffix else image.arch + cubin_target(elf)[1]
        return arch, read_cubin(elf, image.number, arch, file)
    if image.code == "ptx" and (target := ptx_target(data)):
        arch = image.arch if image.suffix else image.arch + target[1]
        return arch, read_ptx(data, arch, file)
    return image.arch, None


def _version(image: Image, data: memoryview) -> tuple[int, int]:
    """The version that a driver must know to read an image: a PTX ISA or, for SASS, a CUDA release.

    SASS loads on every driver of its toolkit's major release, but only those from 12.4 on can unpack zstd.
    """
    if image.code == "ptx":
        return image.version
    return max((cubin_toolkit(Elf(data)) if is_elf(data) else 0, 0), (12, 4) if image.is_zstd else (0, 0))


def _read_source(images: list[Image], file: str, budget: Budget) -> Iterator[Module]:
    compiled = {image.arch for image in images if image.code == "sass"}
    judged: dict[tuple[str, str], list[tuple[Kernel, Verdict]]] = defaultdict(list)
    verdicts: dict[str, list[Verdict]] = defaultdict(list)
    versions: dict[tuple[str, str], tuple[int, int]] = {}
    for image in images:
        if image.code == "ptx" and image.arch in compiled:
            judged[image.arch, "ptx"], versions[image.arch, "ptx"] = [], image.version
            continue
        arch, found = _read_image(image, data := image.load(budget), file)
        versions[arch, image.code] = _version(image, data)
        Arch.of(arch)  # raises an error if the number is damaged
        if found is None:
            yield Module(arch, image.code, (), readable=False)
            continue
        kernels = [(kernel, judge(kernel.name, body)) for kernel, body in found]
        judged[arch, image.code] += kernels
        for kernel, verdict in kernels:
            verdicts[kernel.name].append(verdict)

    for (arch, code), kernels in judged.items():
        # PTX is judged by the SASS that was made from it.
        source = judged.get((arch, "sass"), kernels)
        reasons = [why_dead(verdict, verdicts[kernel.name]) for kernel, verdict in source]
        marked = (replace(k, dead=bool(why), dead_reason=why) for (k, _), why in zip(source, reasons, strict=True))
        # `-arch=sm_90a` also adds plain compute_90 PTX by itself. Stubs in that PTX are not a fault of the build.
        unasked = code == "ptx" and arch not in compiled and not compiled.isdisjoint({f"{arch}a", f"{arch}f"})
        kept = tuple(kernel for kernel in marked if not (unasked and kernel.dead))
        yield Module(arch, code, kept, version=versions[arch, code])

"""The kernels of a cubin, with the resources that ptxas recorded for them."""

import hashlib
import re
import struct
from collections.abc import Iterator, Mapping, Sequence

from cukiln.formats import sass
from cukiln.formats.elf import SHT_SYMTAB, Elf, Symbol, cut
from cukiln.formats.kernels import DRIVER_CALLS, Body, Kernel, Op

_ENTRY = 0x10  # in a symbol's st_other: a kernel, not a device function
_PARAMETERS, _EXTERNS, _FRAME, _STACK, _REGISTERS, _SYSTEM_CALLS = 0x0A, 0x0F, 0x11, 0x12, 0x2F, 0x46
_UNBOUNDED = 0xFFFFFFFF  # the stack of a recursive kernel
_ARCH_SPECIFIC = 0x800
_TARGET_NOTE = re.compile(rb"-arch sm_\d+([af])")
_EMULATED_MMA = re.compile(r"__cuda_sm_\w+_mma_")  # ptxas's routines for shapes that the hardware has dropped


def digest(code: bytes | memoryview) -> str:
    return hashlib.sha256(code).hexdigest()[:16]


def cubin_target(elf: Elf) -> tuple[int, str]:
    """The number and suffix of the architecture that a cubin names for itself."""
    if elf.abi_version < 8:
        number = elf.flags & 0xFF
        # Before sm_90, the bit means something else.
        return number, "a" if number >= 90 and elf.flags & _ARCH_SPECIFIC else ""
    note = _TARGET_NOTE.search(elf.named(".note.nv.tkinfo"))
    return elf.flags >> 8 & 0xFF, note[1].decode() if note else ""


def cubin_toolkit(elf: Elf) -> int:
    """The major release of the toolkit that made a cubin, or 0. The older format has it as e_version: 126 for 12.6."""
    if elf.abi_version < 8:
        return int.from_bytes(elf.data[20:24], "little") // 10
    note = re.search(rb"release (\d\d)\.", elf.named(".note.nv.tkinfo"))
    return int(note[1]) if note else 0


def _attributes(data: memoryview) -> Iterator[tuple[int, tuple[int, ...]]]:
    """The records of a .nv.info section that carry 32-bit values."""
    offset = 0
    while offset + 4 <= len(data):
        form, attribute, size = struct.unpack_from("<BBH", data, offset)
        offset += 4
        if form == 4:
            yield attribute, struct.unpack_from(f"<{size // 4}I", cut(data, offset, size))
            offset += size


def _driver_calls(elf: Elf, name: str, info: Mapping[int, Sequence[int]], symbols: Sequence[Symbol]) -> dict[int, Op]:
    """The addresses of a kernel's calls to printf and to the assertion handler."""
    externs = {DRIVER_CALLS.get(symbols[extern].name, Op.OPAQUE) for extern in info.get(_EXTERNS, ())}
    if not externs:
        return {}
    # From CUDA 12 the calls are listed without their callee, so assume the most harmless one for all.
    mildest = next(op for op in (Op.OPAQUE, Op.PRINT, Op.ASSERT) if op in externs)
    calls: dict[int, Op] = dict.fromkeys(info.get(_SYSTEM_CALLS, ()), mildest)
    # Before that, and in relocatable code, each has a relocation that names its callee.
    for table, layout in ((".rel", "<Q4xI"), (".rela", "<Q4xI8x")):
        for address, callee in struct.iter_unpack(layout, elf.named(f"{table}.text.{name}")):
            if op := DRIVER_CALLS.get(symbols[callee].name):
                calls[address] = op
    return calls


def read_cubin(elf: Elf, number: int, arch: str, file: str) -> Iterator[tuple[Kernel, Body | None]]:
    symbols = list(elf.symbols(SHT_SYMTAB))
    figures = {(key, values[0]): values[1] for key, values in _attributes(elf.named(".nv.info")) if len(values) == 2}
    emulating = {symbol.section for symbol in symbols if _EMULATED_MMA.search(symbol.name)}
    unread = len(elf.data)
    for index, symbol in enumerate(symbols):
        text = elf.by_name.get(f".text.{symbol.name}") if symbol.other & _ENTRY else None
        if text is None:
            continue
        code = elf.read(text)
        if (unread := unread - len(code)) < 0:
            raise ValueError(f"its {arch} kernels overlap")
        shared = elf.by_name.get(f".nv.shared.{symbol.name}")
        stack = figures.get((_STACK, index), _UNBOUNDED)
        kernel = Kernel(
            name=symbol.name,
            arch=arch,
            code="sass",
            file=file,
            size=len(code),
            digest=digest(code),
            registers=figures.get((_REGISTERS, index), text.info >> 24),
            shared_memory=shared.size if shared else 0,
            stack=figures.get((_FRAME, index), 0) if stack == _UNBOUNDED else stack,
        )
        if number < sass.OLDEST or not code:
            yield kernel, None
            continue
        info = dict(_attributes(elf.named(f".nv.info.{symbol.name}")))
        length, start = divmod(info.get(_PARAMETERS, (0, 0))[1], 1 << 16)
        calls = _driver_calls(elf, symbol.name, info, symbols)
        body = sass.read_sass(code, number, range(start, start + length), calls)
        yield kernel, body._replace(tensor=body.tensor or symbol.section in emulating)

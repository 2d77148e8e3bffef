"""Decode SASS into a `Body`, reading only the few opcodes that matter.

NVIDIA publishes no encoding. These values were read from nvdisasm's output, and the tests check them against it.

From sm_70 an instruction has 128 bits and its opcode is the low 12. On sm_50 to sm_62 it has 64, its opcode is at the
top, and every fourth word is scheduling data.
"""

import struct
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from cukiln.formats.kernels import EFFECTS, FAILURES, Body, Instruction, Op

OLDEST = 50  # earlier GPUs use another encoding


def _table(groups: Mapping[Op, Iterable[int]]) -> dict[int, Op]:
    return {opcode: op for op, opcodes in groups.items() for opcode in opcodes}


_WIDE_OPS = _table(
    {
        Op.WRITE: (
            *(0x385, 0x985, 0x386, 0x986, 0x97F),  # ST, STG
            *(0x38A, 0x38B, 0x98A, 0x9A2, 0x3A3, 0x3A8, 0x3A9, 0x9A3, 0x9A8),  # ATOM, ATOMG
            *(0x38E, 0x98E, 0x9A6),  # RED, REDG
            *(0x39B, 0x39D, 0x59B, 0x59D, 0xB9B, 0xB9D, 0xF9B, 0xF9D, 0x59F, 0xB9F, 0xF9F),  # SUST, SURED
            *(0x3B5, 0x3B6, 0x3BA, 0x3BB),  # UTMASTG, UTMAREDG, UBLKCP, UBLKRED
        ),
        Op.OPAQUE: (0x343, 0x943, 0x344),  # CALL.ABS, and CALL.REL through a register
        Op.TRAP: (0x95C,),
        Op.EXIT: (0x94D,),
        Op.JUMP: (0x947, 0x547),
        Op.CALL: (0x944,),
        Op.RESUME: (0x950,),
        Op.COMPUTED: (0x949, 0x958),
    }
)
_WIDE_TENSOR = frozenset(
    {
        *(0x23C, 0x237, 0x23D, 0x23F, 0x27A, 0x47A, 0x47F),  # HMMA, IMMA, BMMA, DMMA, QMMA, OMMA
        *(0x9F0, 0x9F1, 0x9F2, 0x9F3, 0xDF0, 0xDF1, 0xDF2, 0xDF3),  # HGMMA, IGMMA, BGMMA, QGMMA
        *(0x5EA, 0x9EA, 0xDEA, 0xFEA),  # UTC*MMA
    }
)
_NARROW_OPS = _table(  # keyed by the top 13 bits
    {
        Op.WRITE: (
            *range(0xA000, 0xC000, 8),  # ST
            *(0xEED8, 0xEBF8, 0xEEF0, 0xEEF8, *range(0xED00, 0xEE00, 8)),  # STG, RED, ATOM
            *range(0xEB20, 0xEB60, 8),  # SUST, SURED
        ),
        Op.OPAQUE: (0xE200, 0xE220),  # JMX, JCAL
        Op.TRAP: (0xE3A0,),
        Op.EXIT: (0xE300,),
        Op.JUMP: (0xE240, 0xE248),
        Op.CALL: (0xE260,),
        Op.PUSH: (0xE290, 0xE2A0, 0xE2B0),  # SSY, PBK, PCNT
        Op.RESUME: (0xE320, 0xF0F8, 0xE340, 0xE350),  # RET, SYNC, BRK, CONT
        Op.COMPUTED: (0xE250,),
    }
)
_VOLTA_HMMA = 0x236  # later reused for VIADD
_LDCU = 0x7AC


class Encoding(NamedTuple):
    width: int
    ops: Mapping[int, Op]
    opcodes: Callable[[memoryview], list[int]]  # one number per instruction, which `mask` turns into its opcode
    mask: int
    step: Callable[[int, Op, int, int], Instruction]
    constant: Callable[[int], Iterable[int]]  # the offsets in constant bank 0 that an instruction may read


def _bits(word: int, start: int, count: int) -> int:
    return word >> start & (1 << count) - 1


def _signed(word: int, start: int, count: int) -> int:
    sign = 1 << count - 1
    return (_bits(word, start, count) ^ sign) - sign


def _wide_opcodes(code: memoryview) -> list[int]:
    return code.cast("H")[::8].tolist()


def _wide_step(address: int, op: Op, word: int, number: int) -> Instruction:
    always = _bits(word, 12, 4) == 7
    if op in (Op.JUMP, Op.CALL, Op.EXIT, Op.RESUME):
        always &= _bits(word, 87, 4) == 7  # a second predicate
    if op is Op.JUMP:
        always &= _bits(word, 32, 2) == 0  # .U and .DIV depend on the warp
    distance = _signed(word, 34, 48)
    if number >= 90:
        distance = distance << 8 | _bits(word, 16, 8)
    return Instruction(address, op, always, address + 16 + 4 * distance)


def _wide_constant(word: int) -> Iterable[int]:
    return [_bits(word, 37, 22) if _bits(word, 0, 12) == _LDCU else _bits(word, 38, 21)]


def _narrow_opcodes(code: memoryview) -> list[int]:
    opcodes = code.cast("H")[3::4].tolist()
    opcodes[::4] = [0] * len(opcodes[::4])
    return opcodes


def _narrow_step(address: int, op: Op, word: int, _number: int) -> Instruction:
    unguarded = word >> 52 in (0xE3A, 0xE26, 0xE22)  # BPT, CAL and JCAL have no predicate field
    on_flags = op in (Op.JUMP, Op.EXIT, Op.RESUME) and _bits(word, 0, 5) != 0xF
    always = unguarded or (_bits(word, 16, 4) == 7 and not on_flags)
    return Instruction(address, op, always, address + 8 + _signed(word, 20, 24))


def _narrow_constant(word: int) -> Iterable[int]:
    return [4 * _bits(word, 20, 19), _bits(word, 20, 21)]  # as an operand, and through LDC


_WIDE = Encoding(16, _WIDE_OPS, _wide_opcodes, 0x0FFF, _wide_step, _wide_constant)
_NARROW = Encoding(8, _NARROW_OPS, _narrow_opcodes, 0xFFF8, _narrow_step, _narrow_constant)


def is_tensor(opcode: int, number: int) -> bool:
    return number >= 70 and (opcode in _WIDE_TENSOR or (opcode == _VOLTA_HMMA and number < 80))


def read_sass(code: memoryview, number: int, parameters: range, driver_calls: Mapping[int, Op]) -> Body:
    """`driver_calls` gives the meaning of the call into the driver at each address."""
    encoding = _WIDE if number >= 70 else _NARROW
    width = encoding.width
    if len(code) % width:
        raise struct.error
    raw = encoding.opcodes(code)
    opcodes = {value: value & encoding.mask for value in set(raw)}
    known = {value: encoding.ops[opcode] for value, opcode in opcodes.items() if opcode in encoding.ops}

    def word(index: int) -> int:
        return int.from_bytes(code[index * width : (index + 1) * width], "little")

    ops = frozenset(known.values())
    steps = []
    if driver_calls or Op.TRAP in ops:
        for index, value in enumerate(raw):
            if value in known:
                op = driver_calls.get(index * width, known[value])
                steps.append(encoding.step(index * width, op, word(index), number))
        ops = frozenset(step.op for step in steps)
    ignores_parameters = (
        bool(parameters)
        and not ops & EFFECTS
        and not any(at in parameters for i, value in enumerate(raw) if value for at in encoding.constant(word(i)))
    )
    tensor = any(is_tensor(opcode, number) for opcode in opcodes.values())
    return Body(ops, tensor, ignores_parameters, steps if ops & FAILURES else ())

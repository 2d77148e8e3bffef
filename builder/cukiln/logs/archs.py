"""Give each GPU architecture one spelling, and know the phrases that tie a line to one."""

import re

from cukiln.errors import InputError
from cukiln.kit.arch import Arch
from cukiln.logs.blocks import Block

TAGS = (b"[sm_", b"[gfx")
HOST = "host"  # used as the arch of the host compiler's messages in cukiln's own builds

_PTXAS_OPENS, _PTXAS_KERNEL = b" bytes gmem", b"Compiling entry function"
_PTXAS_REACH = 16384  # bytes
_AMD = re.compile(r"gfx[0-9a-f]{2,4}")
_LISTED = re.compile(r"gfx[0-9a-f]{3,4}\b|(?<![\w.])(?:sm_?|compute_)?\d{1,2}\.?\d[af]?(?![\w.])")
_TAG = re.compile(rb"\[((?:sm_|gfx)\w{2,4})\] ")
# Only phrases that say what was being compiled or run. "requires sm_75" and a source named gemm_sm80.cu do not.
# Each is searched only where its word occurs, which is far quicker.
_STATED = [
    (word, re.compile(phrase))
    for word, phrase in (
        (b".compute_", rb"\.compute_(\d{2,3}[af]?)\.(?:ptx|cubin|cpp1\.ii|gpu)"),
        (b"sm_", rb"(?:\.(?=sm_\w+\.(?:ptx|cubin))|\(target: | for '|when compiling for )(sm_\d{2,3}[af]?)\b"),
        (b"gfx", rb"(?:when compiling for |-(?=gfx\w{3,4}-[0-9a-f]{6}\.o))(gfx[0-9a-f]{3,4})"),
        (b"target", rb"target ?= ?\"?(?:cuda|hip):(\w+)"),
        (b"capability", rb"(?:compute|CUDA|cuda) capability:? (\d\d?\.\d\b|sm_\w+)"),
    )
]


def arch_name(text: str) -> str | None:
    """`90a`, `9.0a`, `sm90a` and `compute_90a` are all `sm_90a`."""
    try:
        return text.lower() if _AMD.fullmatch(text.lower()) else Arch.of(text).name
    except ValueError:
        return None


def parse_arch(text: str) -> str:
    """Read an architecture that the user named, such as `86` or `86-real`."""
    if text == HOST:
        return HOST
    if name := arch_name(text):
        return name
    raise InputError(f"{text!r} is not an architecture", "spell it like sm_90a, 86 or gfx942")


def listed_archs(text: bytes) -> list[str]:
    """Return every architecture in a list such as `75;86-real` or `8.0 9.0a+PTX`."""
    names = map(arch_name, _LISTED.findall(text.decode(errors="replace")))
    return list(dict.fromkeys(name for name in names if name))


def tagged_arch(block: Block, offset: int) -> str | None:
    """Read the `[sm_86] ` that cukiln puts before the output of a per-arch compiler stage."""
    line = block.line(offset)
    tag = _TAG.search(line)
    return arch_name(tag[1].decode()) if tag and tag.start() < len(line) - len(block.prefix.body(line)) else None


def stated_arch(text: bytes) -> str | None:
    """Return the architecture that the text names, if it names exactly one."""
    phrases = (phrase for word, phrase in _STATED if word in text)
    names = {arch_name(name.decode()) for phrase in phrases for name in phrase.findall(text)}
    return names.pop() if len(names) == 1 else None


def ptxas_arch(block: Block, offset: int) -> str | None:
    """Return the arch of the run of `ptxas -v` that printed a line.

    A run opens with its use of global memory, and names its arch only for kernels. A device function may come before
    those or after them.
    """
    data, low, high = block.data, max(0, offset - _PTXAS_REACH), offset + _PTXAS_REACH
    opening, next_opening = data.rfind(_PTXAS_OPENS, low, offset), data.find(_PTXAS_OPENS, offset, high)
    kernel = data.rfind(_PTXAS_KERNEL, max(low, opening), offset)
    if kernel < 0:
        kernel = data.find(_PTXAS_KERNEL, offset, next_opening if next_opening >= 0 else high)
    return stated_arch(block.whole_line(kernel)) if kernel >= 0 else None

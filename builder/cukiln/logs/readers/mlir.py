"""Read Triton and MLIR dumps: kernels, block pointers and diagnostics, resolved to lines of the source."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from cukiln.common.findings import Finding
from cukiln.common.text import counted
from cukiln.logs.archs import stated_arch
from cukiln.logs.blocks import Block
from cukiln.logs.diagnostics import shown
from cukiln.logs.model import Document
from cukiln.logs.readers.base import MAX_RECORDS

MAX_ALIASES = 200_000
MAX_STEPS = 100  # in resolving one location, which may be a cycle

_LOCATION = rb"loc\((?:(?!loc\(| #loc\d* = | module | %\w+ = )[^\n]){0,600}\)"
_PART = re.compile(rb"#loc\d*|\"([^\"]*)\":(\d{1,9}):(\d{1,9})")
_COMMENT = re.compile(rb"(?<!\S)//(?! -+// )")  # but not the heading of a pass's dump
_CHECK = re.compile(rb"// ?[A-Z][\w-]*: *(?:\S{1,40} = )?\Z")
_NAME = re.compile(rb"loc\(\"([^\"]*)\"\(")


class _Pointer(NamedTuple):
    name: str
    shape: tuple[int, ...]
    element: str
    location: bytes
    line: int


@dataclass
class _Module:
    aliases: dict[bytes, bytes]
    arch: str | None = None
    kernels: list[str] = field(default_factory=list)
    pointers: list[_Pointer] = field(default_factory=list)
    diagnostics: list[tuple[str, bytes, str, int]] = field(default_factory=list)

    @property
    def uses_aliases(self) -> bool:
        return bool(self.aliases or self.diagnostics or (self.pointers and self.pointers[-1].location))

    def resolve(self, location: bytes) -> str | None:
        """file:line:column. For a call site that is the outermost caller, which is the user's kernel."""
        pending = [location]
        for _ in range(MAX_STEPS):
            if not pending:
                break
            text = pending.pop()
            if (place := _PART.fullmatch(text)) and place[1] is not None:
                return shown(b":".join(place.groups()))
            text = self.aliases.get(text, b"") if place else text
            parts = [part[0] for part in _PART.finditer(text)]
            pending += parts if b"callsite(" in text else reversed(parts)
        return None


class MlirDump:
    SIGNS: ClassVar[tuple[bytes, ...]] = (
        b"tt.func ",
        b"tt.make_tensor_",
        b" = loc(",
        b"func.func ",
        b"loc(#loc",
        b'loc("',
    )
    TOKEN: ClassVar[re.Pattern[bytes]] = re.compile(
        rb"(?P<alias>#loc\d*) = (?P<meaning>" + _LOCATION + rb")"
        rb"|(?<![\w.])module (?P<module>(?:@\w+ )?(?:attributes \{(?:(?!module )[^\n]){0,600}?\} )?)\{"
        rb"|(?:tt|func)\.func (?:public )?@(?P<kernel>[\w.$]{1,300})"
        rb"|%(?P<value>[\w.$-]{1,100}) = \"?tt\.make_tensor_(?:ptr|descriptor)\"?[ (]%(?P<base>[\w.$-]{1,100})"
        rb"(?:(?!tt\.make)[^\n]){0,800}?(?:<tensor|tensordesc)<(?P<shape>(?:\d{1,9}x){1,8})(?P<element>\w{1,20})"
        rb"(?:[^\n%]{0,300}?> (?P<at>" + _LOCATION + rb"))?"
        rb"|(?P<place>loc\((?:(?!loc\()[^\n]){1,400}?\)): (?P<level>error|warning|remark): (?P<message>[^\n]{1,400})"
    )

    def __init__(self) -> None:
        self._modules = [_Module({})]  # the first holds what comes before any module
        self._ahead: dict[bytes, bytes] = {}  # the aliases of the module to come
        self._last_alias = -1
        self._records = self._aliases = 0

    def add(self, token: re.Match[bytes], block: Block) -> None:
        if _is_in_comment(block, token.start()):
            return
        if token["alias"]:
            self._add_alias(token["alias"], token["meaning"])
            return
        if self._records >= MAX_RECORDS:
            return
        self._records += 1
        module, line = self._modules[-1], block.line_number(token.start())
        if token["module"] is not None:
            self._modules.append(_Module(self._ahead, stated_arch(token["module"])))
            self._ahead, self._last_alias = {}, -1
        elif token["kernel"]:
            module.kernels.append(shown(token["kernel"]))
        elif token["value"]:
            shape = tuple(map(int, token["shape"].split(b"x")[:-1]))
            name = token["base"] if token["value"].isdigit() else re.sub(rb"_\d+$", b"", token["value"])
            module.pointers.append(_Pointer(shown(name), shape, shown(token["element"]), token["at"] or b"", line))
        else:
            module.diagnostics.append((token["level"].decode(), token["place"], shown(token["message"]), line))

    def _add_alias(self, alias: bytes, meaning: bytes) -> None:
        """MLIR prints some aliases above a module and the rest below, each run in ascending order."""
        number = int(alias[4:13] or 0)
        module = self._modules[-1]
        # A run that starts again, or repeats a name, belongs to the next module.
        starts_next = number <= self._last_alias or alias in module.aliases or not module.uses_aliases
        self._last_alias = number
        if self._aliases < MAX_ALIASES:
            self._aliases += 1
            (self._ahead if starts_next or self._ahead else module.aliases)[alias] = meaning

    def finish(self) -> tuple[Document, list[Finding]] | None:
        modules = [module for module in self._modules if module.kernels or module.pointers or module.diagnostics]
        if not modules:
            return None
        overview = [f"Triton/MLIR dump: {counted(len(modules), 'module')}"]
        data: list[dict[str, Any]] = []
        findings: list[Finding] = []
        for number, module in enumerate(modules, 1):
            pointers = [_describe(module, pointer) for pointer in module.pointers]
            data.append({"kernels": module.kernels, "arch": module.arch, "block_pointers": pointers})
            kernels = ", ".join(module.kernels) or "no kernel"
            overview.append(f"  module {number}: {kernels}; {counted(len(pointers), 'block pointer')}")
            for pointer in pointers:
                source = f" at {pointer['source'].rpartition('/')[2]}" if pointer["source"] else ""
                overview.append(f"    {pointer['name']}: {pointer['type']}{source}")
            findings += _findings(module, number, pointers)
        return Document(format="triton-ir", overview=tuple(overview), data={"modules": data}), findings


def _is_in_comment(block: Block, offset: int) -> bool:
    """Tests of Triton quote the code that they expect after `// CHECK:`.

    Where the newlines are lost, a comment's end is not known, so it covers only the first operation in it.
    """
    start = block.line_start(offset)
    if block.flat:
        return _CHECK.search(block.data, max(start, offset - 80), offset) is not None
    return _COMMENT.search(block.data, start, offset) is not None


def _describe(module: _Module, pointer: _Pointer) -> dict[str, Any]:
    named = _NAME.match(module.aliases.get(pointer.location[4:-1], pointer.location))
    return {
        "name": shown(named[1]) if named else pointer.name,
        "shape": pointer.shape,
        "type": "x".join([*map(str, pointer.shape), pointer.element]),
        "source": module.resolve(pointer.location),
        "line": pointer.line,
    }


def _findings(module: _Module, number: int, pointers: list[dict[str, Any]]) -> Iterator[Finding]:
    for unit in (True, False):
        chosen = [p for p in pointers if len(p["shape"]) > 2 and (set(p["shape"][:-2]) == {1}) == unit]
        if not chosen or module.arch:  # the block loads are Intel's; a known arch is NVIDIA's or AMD's
            continue
        ranks = "/".join(sorted({str(len(pointer["shape"])) for pointer in chosen}))
        what = f"rank-{ranks} block pointers" + (" whose outer extent is 1" if unit else "")
        yield Finding(
            kind="block-pointer-rank",
            severity="warning" if unit else "note",
            text=f"module {number}: {what} miss the 2-D block load path: {', '.join(p['name'] for p in chosen[:10])}",
            hint="Fold the outer index into the base pointer, and use a 2-D block pointer.",
            count=len(chosen),
            line=chosen[0]["line"],
            sources=tuple(pointer["source"] or pointer["name"] for pointer in chosen),
        )
    for level, place, message, line in module.diagnostics:
        source = module.resolve(place)
        yield Finding(
            kind="mlir-diagnostic",
            severity="warning" if level == "warning" else "note",
            text=f"{source or 'unknown place'}: {level}: {message}",
            arch=module.arch,
            line=line,
            sources=(source,) if source else (),
        )

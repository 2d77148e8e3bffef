"""The kernels of a PTX module."""

import re
from collections.abc import Iterator

from cukiln.formats.cubin import digest
from cukiln.formats.kernels import DRIVER_CALLS, FAILURES, Body, Instruction, Kernel, Op

_COMMENT = re.compile(r"//[^\n]*")
_TARGET = re.compile(rb"^\.target\s+sm_(\d+)([af]?)", re.MULTILINE)
_DEFINITION = re.compile(r"^(?:\.(?:visible|weak|extern)[ \t]+)?\.(entry|func|section)\s+([\w$]*)", re.MULTILINE)
_PARAMETER = re.compile(r"(?<![\w$])([\w$]++)(?:\[\d+\])?\s*[,)]")
_BRACE = re.compile(r"[{}]")
_TENSOR = re.compile(r"\b(?:mma|wmma\.mma|wgmma\.mma_async|tcgen05\.mma)\.")
_STATEMENT = re.compile(
    r"""(?<![\w$.%])(?:
        (?P<label>[\w$]+):(?!:)
      | (?P<guard>@!?[%\w$]+\s+)?(?:
            bra(?:\.uni)?\s+(?P<JUMP>[\w$]+)
          | call(?:\.uni)?\s*(?:\([^()]*\)\s*,\s*)?(?P<callee>[%\w$]+)
          | (?P<COMPUTED>brx\.)
          | (?P<EXIT>ret|exit)(?:\.uni)?\s*;
          | (?P<TRAP>trap|brkpt)\s*;
          | (?P<WRITE>(?:st|atom|red|wmma\.store)(?![\w.:]{0,80}\.(?:local|param|shared))\.
              | sust\. | sured\. | multimem\.(?:st|red) | cp\.(?:reduce\.)?async\.bulk | tensormap\.)
        ))""",
    re.VERBOSE,
)


def ptx_target(data: memoryview) -> tuple[int, str] | None:
    """The number and suffix of the architecture that a module names for itself."""
    target = _TARGET.search(data[:4096])
    return (int(target[1]), target[2].decode()) if target else None


def ptx_version(data: memoryview) -> tuple[int, int]:
    """The version of the ISA that a module states, or (0, 0)."""
    version = re.search(rb"(?m)^\s*\.version\s+(\d{1,3})\.(\d{1,3})", data[:4096])
    return (int(version[1]), int(version[2])) if version else (0, 0)


def read_ptx(data: memoryview, arch: str, file: str) -> Iterator[tuple[Kernel, Body | None]]:
    _, *parts = _DEFINITION.split(_COMMENT.sub("", str(data, errors="replace")))
    for kind, name, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        head, brace, rest = text.partition("{")
        if kind == "entry" and brace and ";" not in head.replace('";', ""):  # not a mere declaration
            code = _block(rest)
            kernel = Kernel(name=name, arch=arch, code="ptx", file=file, size=len(code), digest=digest(code.encode()))
            yield kernel, _body(code, _PARAMETER.findall(head))


def _block(text: str) -> str:
    depth = 1
    for brace in _BRACE.finditer(text):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return text[: brace.start()]
    raise EOFError


def _body(code: str, parameters: list[str]) -> Body:
    statements = list(_STATEMENT.finditer(code))
    labels: dict[str, int | None] = {}
    for match in statements:
        if name := match["label"]:
            labels[name] = None if name in labels else match.start()  # inline assembly reuses its labels
    steps = []
    for match in statements:
        kind, target = match.lastgroup or "label", labels.get(match["JUMP"])
        if kind == "JUMP" and target is None:
            kind = "COMPUTED"
        if kind != "label":
            op = DRIVER_CALLS.get(match[kind], Op.OPAQUE) if kind == "callee" else Op[kind]
            steps.append(Instruction(match.start(), op, not match["guard"], target or 0))
    steps.append(Instruction(len(code), Op.EXIT, True))
    ops = frozenset(step.op for step in steps)
    ignores_parameters = bool(parameters) and not any(name in code for name in parameters)
    return Body(ops, bool(_TENSOR.search(code)), ignores_parameters, steps if ops & FAILURES else ())

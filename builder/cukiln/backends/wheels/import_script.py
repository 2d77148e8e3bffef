"""Import the modules named on the command line, and report each result. It runs in the wheel's Python, 3.9 or later.

There is no GPU, so some imports fail although the wheel is fine. The stand-in driver reports every call to this script,
and a failure is blamed on the missing driver only if it can be traced to such a call.
"""

from __future__ import annotations

import ast
import contextlib
import ctypes
import faulthandler
import importlib
import json
import os
import re
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

MARK = "import trial: "  # starts each line of the report
# What the CUDA runtime and driver call the stand-in's error code.
_REFUSALS = ("CUDA driver is a stub library", "cudaErrorStubLibrary", "CUDA_ERROR_STUB_LIBRARY")
_DRIVER_FILES = ("/dev/nvidia", "/proc/driver/nvidia")

_Calls = dict[FrameType, set[int]]  # the lines that each frame was at when the driver refused a call


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error and the chain of errors that caused it. The chain stops at a new fault in an exception handler."""
    seen = []
    while error and error not in seen:
        seen.append(error)
        yield error
        frames = list(traceback.walk_tb(error.__traceback__))
        is_deliberate = frames and isinstance(_statements(*frames[-1])[-1], ast.Raise)
        error = error.__cause__ or (error.__context__ if is_deliberate or isinstance(error, SystemExit) else None)


def _statements(frame: FrameType, line: int) -> list[ast.AST]:
    """The module's syntax tree, and then the statements that contain a line, from the outside in."""
    try:
        tree = ast.parse(Path(frame.f_code.co_filename).read_bytes())
    except (OSError, SyntaxError, ValueError):  # compiled code has no source
        return [ast.Module([], [])]
    return [tree, *(node for node in ast.walk(tree) if isinstance(node, ast.stmt) and line in _lines(node))]


def _lines(node: ast.stmt | ast.expr) -> set[int]:
    return set(range(node.lineno, (node.end_lineno or node.lineno) + 1))


def _names(node: ast.AST) -> set[str]:
    return {one.id for one in ast.walk(node) if isinstance(one, ast.Name)}


def _answers(file: str, calls: _Calls) -> set[str]:
    """The variables of one file that got a value from a failed driver call, by assignment or as its argument."""
    names = set()
    places = {line: frame for frame, lines in calls.items() if frame.f_code.co_filename == file for line in lines}
    for line, frame in places.items():
        if isinstance(statement := _statements(frame, line)[-1], (ast.Assign, ast.AnnAssign, ast.Expr)):
            for node in ast.walk(statement):
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                    names.add(node.id)
                elif isinstance(node, ast.Call):
                    names.update(*map(_names, node.args))
    return names


def _follows_refusal(error: BaseException, calls: _Calls) -> bool:
    """Whether the statement that failed called the driver, or checks the result of such a call."""
    frames = [one for one in traceback.walk_tb(error.__traceback__) if one[0].f_code.co_filename[0] != "<"]
    if not frames or isinstance(error, ModuleNotFoundError) or (isinstance(error, ImportError) and error.name):
        return False
    for frame, line in reversed(frames):
        *around, statement = _statements(frame, line)
        is_innermost = frame is frames[-1][0]
        if is_innermost and (isinstance(statement, (ast.Raise, ast.Assert)) or isinstance(error, SystemExit)):
            tests = [node.test for node in (*around, statement) if isinstance(node, (ast.If, ast.Assert))]
            answers = _answers(frame.f_code.co_filename, calls)
            if any(_lines(test) & calls.get(frame, set()) or _names(test) & answers for test in tests):
                return True
        if frame in calls:
            return bool(calls[frame] & (_lines(statement) if isinstance(statement, ast.stmt) else {line}))
        if frame.f_code.co_name in ("<module>", "import_module"):
            break  # the frames further out belong to other modules
    return False


def _lacks_driver_file(error: BaseException, driver_library: str) -> bool:
    if isinstance(error, FileNotFoundError):
        return str(error.filename).startswith(_DRIVER_FILES) or Path(str(error.filename)).name == "nvidia-smi"
    library, _, reason = str(error).partition(": ")  # as the loader words it
    return reason.startswith("cannot open shared object file") and bool(re.match(driver_library, library))


def is_for_want_of_gpu(error: BaseException, calls: _Calls, driver_library: str) -> bool:
    return any(
        (bool(calls) and any(words in str(cause) for words in _REFUSALS))
        or _lacks_driver_file(cause, driver_library)
        or _follows_refusal(cause, calls)
        for cause in _causes(error)
    )


def main(recorder: str, driver_library: str, modules: str) -> None:
    """Import each module. `modules` is JSON: each name, with its file if it is an extension module."""
    output, calls = os.fdopen(os.dup(1), "w"), _Calls()  # a module may redirect sys.stdout

    def report(**values: object) -> None:
        print(f"\n{MARK}{json.dumps(values)}", file=output, flush=True)

    @ctypes.CFUNCTYPE(None)  # type: ignore[untyped-decorator]
    def note_call() -> None:
        for frame, line in traceback.walk_stack(sys._getframe(1)):
            calls.setdefault(frame, set()).add(line)

    listener = ctypes.c_void_p.in_dll(ctypes.CDLL(recorder), "cukiln_listener")
    listener.value = ctypes.cast(note_call, ctypes.c_void_p).value
    faulthandler.enable()
    sys.setdlopenflags(os.RTLD_NOW)
    excused: dict[str, bool] = {}  # for each module that failed: whether the missing GPU caused it
    known: list[str] = []  # the errors that were excused
    for name, file in json.loads(modules).items():
        parent = next((one for one in excused if name.startswith(f"{one}.")), None)
        report(module=name)
        try:
            if not parent:
                importlib.import_module(name)
            elif excused[parent] and file:  # its package cannot be imported here, but its symbols must still resolve
                ctypes.CDLL(file, os.RTLD_NOW)
        except BaseException as error:
            # The CUDA runtime calls the driver only once and remembers the error, so a later module fails without a
            # call.
            excused[name] = repr(error) in known or is_for_want_of_gpu(error, calls, driver_library)
            known += [repr(error)] * excused[name]
            with contextlib.suppress(OSError, ValueError):
                traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
            report(module=name, error=type(error).__name__, text=str(error), wants_gpu=excused[name])
    listener.value = None
    report(module=None)


if __name__ == "__main__":
    main(*sys.argv[1:])

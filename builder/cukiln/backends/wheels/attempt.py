"""Run the import script, and turn its report into findings."""

import signal
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from cukiln.backends.wheels import import_script
from cukiln.backends.wheels.driver import RECORDER
from cukiln.common.findings import Finding, Severity
from cukiln.common.text import clip
from cukiln.kit.driver import DRIVER_LIBRARY
from cukiln.kit.process import Outcome
from cukiln.toolchain.venv import PYTHON
from cukiln.toolchain.wheels import SITE, VENV_MOUNT

SCRIPT = {"/opt/import-trial/import_script.py": Path(import_script.__file__)}  # to mount
_IN_LOG = "build.log has the traceback"
_WAIVE = "if it cannot be imported without a GPU, waive `load-failed` for this file"
# Hints, by the class of the exception.
_HINTS = {
    "ModuleNotFoundError": "if the project does not declare that package, name it under `options.requires`",
    "PackageNotFoundError": "if it asks for its own metadata, patch it to use the name that `wheels.name` gives it",
}
# Hints, by the text of glibc's error.
_LOADER_HINTS = {
    "undefined symbol: ": "its binaries must link to every library that they use",
    "cannot open shared object file": "put that library in the wheel, or name its package under `options.requires`",
}


class _Line(msgspec.Struct):
    module: str | None  # None on the line that follows the last module
    error: str = ""
    text: str = ""
    wants_gpu: bool = False


def command(modules: Mapping[str, str | None]) -> list[str]:
    """The command that imports `modules`. Each is a name, with its file if it is an extension module."""
    return [PYTHON, *SCRIPT, RECORDER, DRIVER_LIBRARY, msgspec.json.encode(modules).decode()]


class Attempt(NamedTuple):
    report: list[_Line]
    output: str  # all that is not the report: warnings, tracebacks, and what the modules print
    code: int

    @classmethod
    def of(cls, outcome: Outcome) -> "Attempt":
        report, output = [], []
        for line in filter(None, outcome.output.split("\n")):
            if not line.startswith(import_script.MARK):
                output.append(line)
                continue
            with suppress(msgspec.DecodeError):  # the limit on the output may have cut it
                report.append(msgspec.json.decode(line.removeprefix(import_script.MARK), type=_Line))
        return cls(report, "\n".join(output), outcome.code)

    @property
    def ending(self) -> str | None:
        """Describe how Python ended, unless it imported all modules and exited normally."""
        if not self.code and self.report and self.report[-1].module is None:
            return None
        if (number := self.code - 128) == signal.SIGKILL:
            return "Python is killed (SIGKILL), because it took too long or used too much memory"
        if number in list(signal.Signals):
            return f"Python dies of {signal.Signals(number).name} ({signal.strsignal(number)})"
        return f"Python exits with status {self.code}"

    @property
    def failed(self) -> bool:
        return bool(self.ending) or any(line.error and not line.wants_gpu for line in self.report)

    def findings(self, files: Mapping[str, str], wheel: str) -> Iterator[Finding]:
        """Turn the report into findings. `files` has each module's file in the wheel."""

        def finding(module: str, severity: Severity, text: str, hint: str) -> Finding:
            return Finding(kind="load-failed", severity=severity, file=files.get(module, wheel), text=text, hint=hint)

        for line in self.report:
            if line.module and line.error:
                text = clip(" ".join(line.text.replace(f"{VENV_MOUNT}/{SITE}/", "").split()), 500)
                why = f"{line.error}: {text}".removesuffix(": ")
                if line.wants_gpu:
                    problem = (
                        f"`import {line.module}` fails without a GPU, so the rest of the import was not checked: {why}"
                    )
                    yield finding(line.module, "warning", problem, "keep CUDA calls out of the import")
                else:
                    problem = f"`import {line.module}` fails in a clean environment: {why}"
                    yield finding(line.module, "error", problem, _hint(line))
        if self.ending:
            module = self.report[-1].module if self.report else None
            when = f"`import {module}` fails in a clean environment" if module else "the imports do not end cleanly"
            yield finding(module or "", "error", f"{when}: {self.ending}", f"build.log has its output; {_WAIVE}")


def _hint(line: _Line) -> str:
    for_loader = next((hint for words, hint in _LOADER_HINTS.items() if words in line.text), None)
    return _HINTS.get(line.error) or for_loader or f"{_IN_LOG}; {_WAIVE}"

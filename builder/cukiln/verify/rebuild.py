"""The rebuild. It has a process of its own, because the time zone, locale and umask belong to a process."""

import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from cukiln.backends.base import Progress
from cukiln.build import build_cells
from cukiln.errors import BuildError, CukilnError, InputError, MachineError
from cukiln.matrix.load import load_matrix
from cukiln.matrix.model import Matrix
from cukiln.matrix.support import BackendName
from cukiln.results.model import Result, Timing

CLOCK_AHEAD = ((398 * 24 + 7) * 60 + 23) * 60  # another year, month, day, weekday, hour and minute


class Request(msgspec.Struct, frozen=True):
    cells: list[str]
    out: str
    backend: BackendName
    jobs: int

    @property
    def clock_ahead(self) -> int:
        return CLOCK_AHEAD if self.backend == "local" else 0


class _Reply(msgspec.Struct):
    results: list[Result] = []
    error: tuple[int, str, str | None] | None = None


_EVENTS: dict[str, Any] = {
    "note": tuple[str],
    "expect": tuple[int],
    "advance": tuple[Timing],
    "count": tuple[int, float],
    "report": tuple[Timing],
    "cell_done": tuple[Result, bool],
}


class _Relay(Progress):
    """Passes the child's progress to its parent, as one line of JSON per call."""

    def __init__(self) -> None:
        for name in _EVENTS:
            setattr(self, name, partial(self._send, name))

    def _send(self, name: str, *arguments: object, **last: object) -> None:
        print(msgspec.json.encode((name, [*arguments, *last.values()])).decode(), flush=True)


def rebuild(matrix: Matrix, request: Request, scratch: Path, progress: Progress) -> tuple[list[Result], dict[str, str]]:
    """Build from the lock and without the compile cache. Returns the results, and what was varied."""
    elsewhere = scratch / "some other" / "place"
    (elsewhere / "tmp").mkdir(parents=True)
    (elsewhere / "project").symlink_to(matrix.root)
    umask = os.umask(0o077)
    os.umask(umask)
    umask = 0o022 if umask == 0o077 else 0o077
    zone, locale = "UTC+11" if time.localtime().tm_gmtoff > 0 else "UTC-14", _other_locale()
    environment = {**os.environ, "TZ": zone, "LC_ALL": locale, "LANG": locale, "TMPDIR": str(elsewhere / "tmp")}

    reply_file = scratch / "reply.json"
    arguments = [elsewhere / "project" / matrix.path.name, int(matrix.allow_outside), reply_file]
    command = [sys.executable, "-P", "-m", __name__, *map(str, arguments), msgspec.json.encode(request).decode()]
    # The child stops when its input closes, so it ends whenever this process does, for any reason.
    child = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, umask=umask, start_new_session=True
    )
    try:
        for line in child.stdout or ():
            name, values = msgspec.json.decode(line, type=tuple[str, msgspec.Raw])
            getattr(progress, name)(*msgspec.json.decode(values, type=_EVENTS[name]))
    finally:
        child.communicate()
    if child.returncode:
        raise BuildError(f"the rebuild ended with status {child.returncode}")
    reply = msgspec.json.decode(reply_file.read_bytes(), type=_Reply)
    if reply.error:
        code, message, hint = reply.error
        kind = next(kind for kind in (BuildError, InputError, MachineError) if kind.exit_code == code)
        raise kind(message.replace(str(elsewhere / "project"), str(matrix.root)), hint)

    varied = {"path": "another directory", "time zone": f"TZ={zone}", "locale": locale, "umask": f"{umask:03o}"}
    if request.clock_ahead:
        varied["clock"] = f"{request.clock_ahead // 86400} days ahead"
    return reply.results, varied | {"jobs": str(request.jobs)}


def _other_locale() -> str:
    """The installed locale that is least like the current one."""
    current = os.environ.get("LC_ALL") or os.environ.get("LANG") or "C"
    installed = subprocess.run(["locale", "-a"], capture_output=True, errors="replace", check=False).stdout.split()
    foreign = [name for name in installed if name.endswith(".utf8") and name[:2] not in (current[:2], "C.")]
    return max(foreign, default="C.UTF-8" if current in ("C", "POSIX") else "C")


def _stop_at_end_of_input() -> None:
    os.read(0, 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


def _main(matrix: str, allow_outside: str, reply_file: str, encoded: str) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_stop_at_end_of_input, daemon=True).start()
    request, reply = msgspec.json.decode(encoded, type=Request), _Reply()
    try:
        reply.results = build_cells(
            load_matrix(matrix, allow_outside=allow_outside == "1"),
            request.cells,
            out=request.out,
            backend=request.backend,
            jobs=request.jobs,
            cache=False,
            locked=True,
            progress=_Relay(),
            backend_options={"clock_ahead": request.clock_ahead},
        )
    except CukilnError as error:
        reply.error = error.exit_code, error.message, error.hint
    except OSError as error:
        reply.error = MachineError.exit_code, str(error), None
    except KeyboardInterrupt:
        sys.exit(130)
    Path(reply_file).write_bytes(msgspec.json.encode(reply))


if __name__ == "__main__":
    _main(*sys.argv[1:])

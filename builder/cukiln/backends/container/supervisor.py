"""Process 1 of every container. Its source text runs on the image's Python, 3.9 or later.

supervisor.py LIFELINE LOG REPORT COMMAND...

cukiln holds a lock on LIFELINE. The kernel releases it when cukiln ends for any reason. This process then exits, which
ends the container.
"""

import fcntl
import json
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

# The counters of out-of-memory kills in cgroup v2 and v1. Podman's OOMKilled flag stays false, and Docker's is removed
# with the container.
_MEMORY_EVENTS = (Path("/sys/fs/cgroup/memory.events"), Path("/sys/fs/cgroup/memory/memory.oom_control"))


def _end_with(lifeline: str) -> None:
    fcntl.flock(os.open(lifeline, os.O_RDONLY), fcntl.LOCK_SH)
    os._exit(130)


def main(lifeline: str, log: str, report: str, *command: str) -> None:
    threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()
    os.umask(0o022)
    with Path(log).open("ab") as output:
        # Make the kernel's out-of-memory killer choose the command's processes, not this one.
        first = 'echo 1000 2>/dev/null >/proc/self/oom_score_adj; exec "$@"'
        child = subprocess.Popen(["sh", "-c", first, "sh", *command], stdout=output, stderr=output)
    ended = 0
    while ended != child.pid:  # process 1 also reaps orphans
        ended, status, usage = os.wait4(-1, 0)
    code = os.waitstatus_to_exitcode(status)
    events = "".join(path.read_text() for path in _MEMORY_EVENTS if path.exists())
    facts = {
        "code": 128 - code if code < 0 else code,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "memory": usage.ru_maxrss >> 10,
        "out_of_memory": bool(re.search(r"(?m)^oom_kill [1-9]", events)),
    }
    Path(report).write_text(json.dumps(facts))


if __name__ == "__main__":
    main(*sys.argv[1:])

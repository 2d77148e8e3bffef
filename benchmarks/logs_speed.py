"""How fast `cukiln logs` reads, as a whole process, with grep beside it: python benchmarks/logs_speed.py [LOG] [--mb N]

LOG is repeated to make the large inputs. Without one, a build log is made up with a ptxas advisory on every other line.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cukiln.logs.rules import load_rules

MB = 1_000_000
CUKILN = [sys.executable, "-m", "cukiln", "logs"]
GREP = ["grep", "-c", "-a", "-i", "error"]


def made_up_log() -> bytes:
    lines = ["-- CUDA Compilation Architectures: 86;90"]
    for n in range(3000):
        name = f"cutlass3x_sm90_tensorop_gemm_{n}" if n % 3 == 0 else f"cutlass_tensorop_gemm_{n}"
        lines.append(f"[{n // 30:3}%] Building CUDA object {'tools/library/generated/' * 8}{name}.cu.o")
        lines.append(
            f"ptxas /tmp/tmpxft_{n // 30:08x}_00000000-8_sparse_{n // 30}.compute_86.ptx, line {n}; info    : "
            "Advisory: Modifier '.sp::ordered_metadata' should be used on instruction 'mma' instead of modifier '.sp' "
            "as it is expected to have substantially reduced performance on some future architectures"
        )
        lines.append(f"-- Installing: /builddir/build/BUILDROOT/{'usr/include/cutlass/' * 8}{name}.h")
    return "\n".join([*lines, ""]).encode()


def with_newlines(log: bytes) -> bytes:
    lines = bytearray(log)
    if b"\n" not in log.rstrip():
        for at in load_rules().breaks(log):
            lines[at] = ord("\n")
    return bytes(lines) + b"\n"


def near_misses() -> bytes:
    """Every rule's words, over and over, in lines as long as the reader lets through."""
    words = [word for rule in load_rules().rules for word in rule.words]
    return b"".join((word * 4000)[:4000] + b"\n" for word in words)


def measure(command: list[str]) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as output:  # grep stops at the first match if its output is /dev/null
        process = subprocess.Popen(command, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode and command[0] != "grep":
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / MB


def report(title: str, path: Path, unit: bytes, size: int, runs: int = 1) -> None:
    with path.open("wb") as file:
        file.writelines(unit for _ in range(max(1, round(size / len(unit)))))
    megabytes = path.stat().st_size / MB
    wall, cpu, peak = sorted(measure([*CUKILN, str(path)]) for _ in range(runs))[runs // 2]
    grep = measure([*GREP, str(path)])[0]
    print(f"{title:26}{megabytes:8.1f}{wall:8.2f}{cpu:8.2f}{megabytes / wall:8.1f}{peak:9.0f}{grep:8.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", nargs="?", type=Path)
    parser.add_argument("--mb", type=int, default=1000, help="size of the largest input")
    arguments = parser.parse_args()
    log = arguments.log.read_bytes() if arguments.log else made_up_log()
    large = arguments.mb * MB
    print(f"{'input':26}{'MB':>8}{'wall s':>8}{'CPU s':>8}{'MB/s':>8}{'peak MB':>9}{'grep s':>8}")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "build.log")
        report("the log (median of 5)", path, log, 0, runs=5)
        report("repeated, with newlines", path, with_newlines(log), large)
        for share in (20, 10):  # two sizes show whether the time is linear
            report("repeated, as one line", path, log.replace(b"\n", b" ") + b" ", large // share)
        for share in (20, 10):
            report("one word", path, b"a" * MB, large // share)
        for share in (200, 100):
            report("near misses of every rule", path, near_misses(), large // share)


if __name__ == "__main__":
    main()

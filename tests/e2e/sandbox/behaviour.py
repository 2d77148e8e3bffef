"""Runs in a sandbox, and prints what ordinary operations do there, one to a line."""

# STEPS uses the imports, and the calls of `os` are what is tested.
# ruff: noqa: F401, PTH116, PTH208
import errno
import multiprocessing
import os
import select
import shutil
import signal
import socket
import subprocess
import threading
from pathlib import Path

SHELL = r"""
printf '#!/usr/bin/env sh\necho $0 $1\n' > script; chmod +x script; ./script a
printf '#!  /build/w/script  one two \n' > nested; chmod 755 nested; ./nested
echo 'echo no first line' > bare; chmod +x bare; ./bare
printf '#!/absent\n' > broken; chmod +x broken; ./broken
./file; ./dir; (exec -a other sh -c 'echo $0')
cat <(echo substituted) /dev/stdin <<< here; echo again > /dev/stderr
cp -a /build/r copy; tar -cf - --mtime=@0 --sort=name copy | sha256sum; find copy -printf '%p %y %m %U %l\n' | sort
install -Dm 4750 file a/b/c; stat -c '%a %u %g' a/b/c; mv a /tmp/a; rm -r /tmp/a
timeout 0.05 sleep 9; echo $?; set -m; sleep 9 & kill -- -$!; wait $! 2>/dev/null; echo $?
cd /build/r/up && pwd -P; cd /bin && pwd -P; cd /build/twice && pwd -P; env | sort; id -u; uname -n; umask
"""


def socket_round_trip():
    with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
        server.bind("/tmp/socket")
        server.listen()
        client.connect(server.getsockname())
        client.send(b"hello")
        return server.accept()[0].recv(9), server.getsockname(), client.getblocking(), client.get_inheritable()


def terminal():
    master, slave = os.openpty()
    os.write(master, b"typed\n")
    return os.read(slave, 9), os.ttyname(slave).startswith("/dev/pts/")


def with_signals_blocked():
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    signal.raise_signal(signal.SIGUSR1)
    found = os.stat("file").st_size, signal.sigwait([signal.SIGUSR1])
    signal.pthread_sigmask(signal.SIG_SETMASK, before)
    return found


def in_threads():
    found = []
    jobs = [threading.Thread(target=lambda: found.extend(os.listdir("/build/r/inner"))) for _ in range(8)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, jobs))
    return found


def in_a_pool():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.map(abs, [-1])


def unnamed_file():
    file = os.open(".", os.O_TMPFILE | os.O_WRONLY, 0o600)
    os.fchmod(file, 0o640)
    os.link(f"/proc/self/fd/{file}", "named", src_dir_fd=top, follow_symlinks=True)
    return oct(os.stat("named").st_mode)


os.chdir("/build/w")
top = os.open("/build", os.O_RDONLY)
STEPS = """
Path("file").write_text("text"), os.mkdir("dir"), os.symlink("/build/r/data", "out"), os.symlink("loop", "loop")
os.symlink("dir", "to_dir"), os.symlink("absent", "dangling")
sorted(os.listdir("/build")), sorted(os.listdir("/build/r")), os.listdir("/tmp"), os.getcwd()
Path("out").read_text(), Path("/build/r/up/r/inner/../covered").read_text(), Path("/../../build//r/./data").read_text()
os.path.realpath("/build/r/up/w/out"), os.readlink("/proc/self/exe"), os.readlink("/proc/self/cwd")
os.readlink(f"/proc/self/fd/{top}"), Path(f"/dev/fd/{top}/r/data").read_text(), os.stat("r/data", dir_fd=top).st_size
os.stat("loop")
os.stat("file/")
os.stat("file/x")
os.stat("absent/..")
os.stat("")
os.stat("x" * 300)
os.stat("x", dir_fd=999)
os.lstat("to_dir/").st_mode, os.lstat("to_dir").st_mode
os.rmdir("to_dir/")
os.rmdir("dir/.")
os.open("out", os.O_RDONLY | os.O_NOFOLLOW)
os.open("dangling", os.O_CREAT | os.O_EXCL)
Path("dangling").write_text("x"), Path("absent").read_text()
os.readlink("file")
os.mkdir("/build")
os.mkdir("/build/w")
os.mkdir("/new")
os.rmdir("/build/w")
Path("out").write_text("")
Path("/build/r/new").touch()
os.open("/build/r/new", os.O_WRONLY)
os.unlink("/build/r/data")
os.chmod("out", 0o600)
os.fchmod(os.open("out", os.O_RDONLY), os.stat("out").st_mode)
os.utime("out")
os.access("out", os.W_OK), os.access("out", os.R_OK), os.access("file", os.W_OK), os.access("file", os.X_OK)
os.link("/build/r/data", "linked")
os.rename("file", "/tmp/file")
os.link("file", "dir/hard"), os.rename("dir/hard", "moved"), os.stat("moved").st_nlink
os.truncate("moved", 2), os.utime("file", ns=(1, 2)), os.stat("file").st_mtime_ns, os.stat("file").st_size
os.utime("out", (3, 4), follow_symlinks=False), os.lstat("out").st_mtime, shutil.copy2("out", "copied")
os.chown("file", 1000, 1000), os.getresuid(), os.getgid(), os.stat("file").st_uid, os.uname().nodename
os.chown("file", 0, 0)
os.mkfifo("fifo"), os.stat("fifo").st_mode
Path("/proc/meminfo").read_text()[:8], Path("/proc/self/comm").read_text(), "0" in os.listdir("/proc/self/fd")
os.waitpid(os.posix_spawnp("true", ["true"] * 9000, os.environ), 0)[1], select.select([], [], [], 0)
os.execv("/absent", ["a"])
os.execv("file", ["a"])
socket_round_trip()
socket_round_trip()
socket.socket(socket.AF_UNIX).connect("/tmp/socket")
terminal()
with_signals_blocked()
in_threads()
in_a_pool()
unnamed_file()
"""
for step in STEPS.strip().splitlines():
    try:
        print(step, "->", eval(step), flush=True)
    except OSError as error:
        print(step, "->", errno.errorcode[error.errno], flush=True)
subprocess.run(["bash", "-c", SHELL], check=True)

"""A small library that is preloaded into the compilers. It has four jobs:

- It notes each path that they open or ask about, and whether they read the clock, for the manifest.
- It ends a compiler whose write to a file has failed. ptxas, for one, would exit with 0 and leave a short file.
- It pauses and forks cicc and cudafe++ (`snapshot.c`).
- It asks for huge pages for their memory, which spares them most of their page faults. glibc has a setting for that
  only from 2.35 on, and only for its own heap.
"""

from __future__ import annotations

import os
from pathlib import Path

from ..process import measured

MOUNTED = Path("/opt/engine/preload.so")  # where the `local` back end has it ready
CLOCK = "<clock>"  # is noted as a path when the preprocessor expands a date or a time that is not fixed
# A heap that grows in large steps, holds the large blocks too, and never shrinks.
_MALLOC = ("hugetlb=1", "top_pad=16777216", "mmap_max=0", "trim_threshold=1073741824")

# The functions that are wrapped, with what each notes. With SOURCE_DATE_EPOCH, __DATE__ and __TIME__ use gmtime.
_NOTED = {
    "open open64 __open_2 __open64_2 stat stat64 lstat lstat64 access opendir": "a",
    "openat openat64 fstatat fstatat64 faccessat statx __xstat __xstat64 __lxstat __lxstat64": "b",
    "localtime": f'"{CLOCK}"',
}
_SOURCE = """
#include <sys/syscall.h>
void *dlsym(void *, const char *);
char *getenv(const char *);
long syscall(long, ...);
unsigned long strlen(const char *);
long sbrk(long);
int *__errno_location(void);
int __fwriting(void *), fileno(void *), ferror(void *), fflush(void *);
void *kit_opened(const char *, void *), kit_looks_at(const char *);

static void advise(long at, long size) {
  int error = *__errno_location();
  syscall(SYS_madvise, at & -4096L, size, 14L); /* huge pages */
  *__errno_location() = error;
}
extern long (*__morecore)(long) __attribute__((weak)); /* how glibc before 2.34 grows its heap */
static long grow(long size) {
  long at = sbrk(size);
  if (at != -1 && size > 0) advise(at, size);
  return at == -1 ? 0 : at;
}
__attribute__((constructor)) static void start(void) { if (&__morecore) __morecore = grow; }
long mmap(long at, long size, int access, int flags, int file, long offset) {
  at = syscall(SYS_mmap, at, size, (long)access, (long)flags, (long)file, offset);
  if (at != -1 && (flags & 0x22) == 0x22 && size >= 2 << 20) advise(at, size); /* private and anonymous */
  return at;
}

static void failed_write(void) {
  static const char text[] = "error: when writing output to a file: a write failed; is the disk full?\\n";
  syscall(SYS_write, 2L, text, sizeof text - 1);
  syscall(SYS_exit_group, 1L);
}
long write(int file, const void *data, long size) {
  static long (*real)(int, const void *, long);
  if (!real) real = dlsym((void *)-1, "write");
  long done = real(file, data, size);
  /* Only a plain file can seek, and only a lack of room makes a write to one come out short. */
  if (done != size && file > 2 && size < 1 << 30) {
    int error = *__errno_location();
    if (syscall(SYS_lseek, (long)file, 0L, 1L) >= 0) failed_write();
    *__errno_location() = error;
  }
  return done;
}
int fclose(void *stream) {
  static int (*real)(void *);
  if (!real) real = dlsym((void *)-1, "fclose");
  int is_output = __fwriting(stream) && fileno(stream) > 2, was_lost = is_output && ferror(stream);
  int result = real(stream);
  if (was_lost || (is_output && result)) failed_write();
  return result;
}
__attribute__((destructor)) static void end(void) { if (fflush(0) && *__errno_location() == 28) failed_write(); }

static void note(const char *path) {
  static long file = -1;
  const char *name = getenv("KIT_TRACE");
  if (path) kit_looks_at(path);
  if (!name || !path) return;
  int error = *__errno_location();
  if (file < 0) file = syscall(SYS_openat, -100L, name, 02002001L); /* write, append, close on exec */
  if (syscall(SYS_write, file, path, strlen(path) + 1) != strlen(path) + 1) failed_write();
  *__errno_location() = error;
}
#define WRAP(name, path) long name(long a, long b, long c, long d, long e) { \\
  static long (*real)(long, long, long, long, long); \\
  if (!real) real = dlsym((void *)-1, #name); \\
  note((const char *)path); \\
  return real(a, b, c, d, e); }
#define WRAP_STREAM(name) void *name(const char *path, const char *mode) { \\
  static void *(*real)(const char *, const char *); \\
  if (!real) real = dlsym((void *)-1, #name); \\
  note(path); \\
  return kit_opened(path, real(path, mode)); }
WRAP_STREAM(fopen)
WRAP_STREAM(fopen64)
""" + "".join(f"WRAP({name}, {path})\n" for names, path in _NOTED.items() for name in names.split())


def build_command(compiler: str, directory: Path) -> list[str]:
    """Write the source into `directory`. The command, run there, makes the library beside it."""
    import pkgutil  # slow to import, and only a build's first call comes here

    (directory / "preload.c").write_text(_SOURCE)
    (directory / "snapshot.c").write_bytes(pkgutil.get_data(__name__, "snapshot.c") or b"")
    options = ["-w", "-shared", "-fPIC", "-nostdlib", "-fno-stack-protector"]
    return [compiler, *options, "-xc", "preload.c", "-xc", "snapshot.c", "-o", MOUNTED.name, "-ldl", "-lc"]


def place(temporary: str | None) -> Path:
    """Where a build whose engine has that temporary directory finds the library, once it is there."""
    return Path(temporary, MOUNTED.name) if temporary and not MOUNTED.exists() else MOUNTED


def built(compiler: str, directory: Path) -> Path | None:
    """The library, which the first call of a build makes. `directory` is that call's own."""
    library = place(os.environ.get("KIT_TEMP"))
    if not library.exists() and not measured(build_command(compiler, directory), cwd=directory).code:
        partial = library.with_suffix(f".{os.getpid()}")
        partial.write_bytes((directory / library.name).read_bytes())
        partial.replace(library)
    return library if library.exists() else None


def environment(library: Path | None, others: str = "") -> dict[str, str]:
    """The variables for a compiler. `others` are the libraries that are preloaded already."""
    tunables = {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{setting}" for setting in _MALLOC)}
    return {**tunables, "LD_PRELOAD": f"{library} {others}"} if library else tunables

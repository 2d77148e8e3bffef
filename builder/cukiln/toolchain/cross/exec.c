/* Start another CPU's programs under qemu, as binfmt_misc would, with no setting of the host.
 *
 * /etc/ld.so.preload puts this library into every program of a cross build's root, emulated or not. It wraps the C
 * library's functions that start a program. These may be called after vfork, so nothing here allocates memory.
 *
 * The compiler's command defines QEMU and ROOT, two paths, and CPU and MACHINE, the name and the ELF number. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define LINE 256       /* of a script's first line, as in Linux */
#define ADDED_WORDS 10 /* qemu and its options, a script's interpreter and its argument, and the final NULL */

typedef char *const words[];

static __typeof__(execvpe) *real_execvpe;
static __typeof__(posix_spawn) *real_spawn, *real_spawnp;

__attribute__((constructor)) static void find_real_functions(void) {
  if (real_spawnp) return;
  real_execvpe = dlsym(RTLD_NEXT, "execvpe");
  real_spawn = dlsym(RTLD_NEXT, "posix_spawn");
  real_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
}

int uname(struct utsname *names) {
  int result = syscall(SYS_uname, names);
  if (!result) strcpy(names->machine, CPU);
  return result;
}

static size_t count(words list) {
  size_t length = 0;
  while (list && list[length]) length++;
  return length;
}

/* Read the start of a file that may be run. These are raw calls, which the compile engine's own library does not note. */
static bool read_head(const char *path, char head[LINE]) {
  struct stat status;
  memset(head, 0, LINE);
  if (syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0) || !S_ISREG(status.st_mode)) return false;
  if (syscall(SYS_faccessat, AT_FDCWD, path, X_OK)) return false;
  int file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file >= 0) {
    syscall(SYS_read, file, head, LINE - 1);
    syscall(SYS_close, file);
  }
  return true;
}

static bool needs_qemu(const char *path, char head[LINE]) {
  Elf64_Ehdr header;
  if (!read_head(path, head)) return false;
  memcpy(&header, head, sizeof header);
  return !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_machine == MACHINE;
}

/* Split `#!interpreter argument` in place. The argument is "" if there is none. */
static char *split_first_line(char *line, char **argument) {
  char *end = strchrnul(line += 2, '\n');
  while (end[-1] == ' ' || end[-1] == '\t') end--;
  *end = 0;
  line += strspn(line, " \t");
  end = line + strcspn(line, " \t");
  *argument = end + strspn(end, " \t");
  *end = 0;
  return line;
}

/* The file that execvp would start. */
static const char *search(const char *name, char found[PATH_MAX]) {
  char head[LINE];
  if (strchr(name, '/')) return name;
  for (const char *from = getenv("PATH") ?: "/bin:/usr/bin", *to;; from = to + 1) {
    to = strchrnul(from, ':');
    if (to - from + strlen(name) + 3 <= PATH_MAX) {
      char *end = to == from ? stpcpy(found, ".") : mempcpy(found, from, to - from);
      strcpy(stpcpy(end, "/"), name);
      if (read_head(found, head)) return found;
    }
    if (!*to) return "";
  }
}

/* Fill in qemu's arguments and variables, if the program or its interpreter needs qemu. `head` holds some of them. */
static bool emulated(const char *path, words argv, words env, char head[LINE], char **new_argv, char **new_env) {
  char *program = (char *)path, *argument = "", inner[LINE];
  if (!needs_qemu(path, head)) {
    if (memcmp(head, "#!", 2)) return false;
    program = split_first_line(head, &argument);
    if (!needs_qemu(program, inner)) return false;
  }
  *new_argv++ = QEMU;
  *new_argv++ = "-L";
  *new_argv++ = ROOT;
  /* The loader's variables are for the program, and must not act on qemu. Its -E would split a value at a comma. */
  for (; env && *env; env++) {
    if (strncmp(*env, "LD_", 3) || strchr(*env, ',')) {
      *new_env++ = *env;
    } else {
      *new_argv++ = "-E";
      *new_argv++ = *env;
    }
  }
  *new_env = NULL;
  *new_argv++ = "-0";
  *new_argv++ = program == path && count(argv) ? argv[0] : program;
  *new_argv++ = "--";
  *new_argv++ = program;
  if (*argument) *new_argv++ = argument;
  if (program != path) *new_argv++ = (char *)path;
  for (size_t at = 1, end = count(argv); at < end; at++) *new_argv++ = argv[at];
  *new_argv = NULL;
  return true;
}

/* Declares the room for qemu's command, and `is_emulated`. */
#define PREPARE(path)                                                                                    \
  char head[LINE], *new_argv[count(argv) + 2 * count(env) + ADDED_WORDS], *new_env[count(env) + 1]; \
  bool is_emulated = emulated(path, argv, env, head, new_argv, new_env);                                 \
  find_real_functions()

int execve(const char *path, words argv, words env) {
  PREPARE(path);
  return is_emulated ? syscall(SYS_execve, QEMU, new_argv, new_env) : syscall(SYS_execve, path, argv, env);
}

int execvpe(const char *name, words argv, words env) {
  char found[PATH_MAX];
  PREPARE(search(name, found));
  return is_emulated ? syscall(SYS_execve, QEMU, new_argv, new_env) : real_execvpe(name, argv, env);
}

int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *settings, words argv, words env) {
  PREPARE(path);
  if (is_emulated) return real_spawn(child, QEMU, actions, settings, new_argv, new_env);
  return real_spawn(child, path, actions, settings, argv, env);
}

int posix_spawnp(pid_t *child, const char *name, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *settings, words argv, words env) {
  char found[PATH_MAX];
  PREPARE(search(name, found));
  if (is_emulated) return real_spawn(child, QEMU, actions, settings, new_argv, new_env);
  return real_spawnp(child, name, actions, settings, argv, env);
}

int execv(const char *path, words argv) { return execve(path, argv, environ); }
int execvp(const char *name, words argv) { return execvpe(name, argv, environ); }

/* The forms that take their arguments one by one. execle has its variables after them. */
#define LISTED(function, start, variables)                            \
  int function(const char *path, const char *first, ...) {            \
    va_list rest;                                                     \
    size_t length = 1;                                                \
    va_start(rest, first);                                            \
    while (va_arg(rest, char *)) length++;                            \
    va_end(rest);                                                     \
    char *argv[length + 1];                                           \
    argv[0] = (char *)first;                                          \
    va_start(rest, first);                                            \
    for (size_t at = 1; at <= length; at++) argv[at] = va_arg(rest, char *); \
    char **env = variables;                                           \
    va_end(rest);                                                     \
    return start(path, argv, env);                                    \
  }
LISTED(execl, execve, environ)
LISTED(execlp, execvpe, environ)
LISTED(execle, execve, va_arg(rest, char **))

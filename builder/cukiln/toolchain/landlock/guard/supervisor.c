/* Does for the build what Landlock cannot restrict by path, after checking that the object is the build's own.
 * It checks a descriptor of its own and then acts on that same one, so the build cannot swap the file in between. */
#include "guard.h"

#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

/* seccomp_unotify(2), which the sysroot's headers predate. */
struct notification {
  uint64_t id;
  uint32_t pid, flags;
  struct seccomp_data call;
};
struct response {
  uint64_t id;
  int64_t value;
  int32_t error;
  uint32_t flags;
};
struct new_descriptor {
  uint64_t id;
  uint32_t flags, source, number, open_flags;
};
#define RECEIVE _IOWR('!', 0, struct notification)
#define RESPOND _IOWR('!', 1, struct response)
#define IS_WAITING _IOW('!', 2, uint64_t)
#define ADD_DESCRIPTOR _IOW('!', 3, struct new_descriptor)
enum { LET_IT_RUN = 1, AT_THAT_NUMBER = 1 };

/* The file that a request is about. */
struct subject {
  int file;
  char handle[32], path[PATH_MAX]; /* the handle, /proc/self/fd/N, leads to this very file */
};

static long or_error(long result) { return result < 0 ? -errno : result; }

static bool is_mounted(const struct table *table, const char *path, enum access access) {
  for (const struct mount *mount = table->mounts; mount < table->mounts + table->count; mount++)
    if (mount->access == access && !strncmp(path, text_at(table, mount->outside), mount->outside_size) &&
        (path[mount->outside_size] == '/' || !path[mount->outside_size]))
      return true;
  return false;
}

static bool is_listed(const char *name, const char *const *names) {
  while (*names && strcmp(name, *names)) names++;
  return *names;
}

/* Facts of the machine, and of the sandbox's own processes. Other processes' command lines may hold secrets. */
static bool is_public_in_proc(const char *path) {
  static const char *const machine[] = {
      "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg", "/proc/uptime", "/proc/version",
      "/proc/filesystems", "/proc/sys/vm/overcommit_memory", "/proc/sys/kernel/random/uuid", NULL};
  static const char *const process[] = {"/auxv", "/cgroup", "/cmdline", "/comm",  "/environ", "/fd",   "/limits",
                                        "/maps", "/smaps",  "/stat",    "/statm", "/status",  "/task", NULL};
  int pid, thread, size = 0;
  if (sscanf(path, "/proc/%d%n/task/%d%n", &pid, &size, &thread, &size) < 1) return is_listed(path, machine);
  return is_listed(path + size, process) && is_in_sandbox(pid);
}

/* The terminals that were made for this sandbox. A closed one has no links, even once its number is reused. */
static int terminals[64];
static size_t terminals_made;

static int open_new_terminal(void) {
  char path[32];
  int number, master = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (master < 0 || ioctl(master, TIOCGPTN, &number)) return master;
  snprintf(path, sizeof path, "/dev/pts/%d", number);
  int *slot = &terminals[terminals_made++ % COUNT(terminals)];
  if (*slot > 0) close(*slot);
  *slot = open(path, O_PATH | O_CLOEXEC);
  return master;
}

static bool is_own_terminal(int file) {
  struct stat wanted, own;
  if (fstat(file, &wanted)) return false;
  for (size_t i = 0; i < COUNT(terminals); i++)
    if (terminals[i] > 0 && !fstat(terminals[i], &own) && own.st_nlink && own.st_dev == wanted.st_dev &&
        own.st_ino == wanted.st_ino)
      return true;
  return false;
}

static int reopen(const struct subject *subject, int flags) {
  if (!strcmp(subject->path, "/dev/ptmx") || !strcmp(subject->path, "/dev/pts/ptmx")) return open_new_terminal();
  if (is_own_terminal(subject->file)) return open(subject->handle, O_RDWR | O_NOCTTY | O_CLOEXEC);
  if ((flags & O_ACCMODE) == O_RDONLY && is_public_in_proc(subject->path))
    return open(subject->handle, O_RDONLY | O_CLOEXEC | (flags & O_DIRECTORY));
  errno = EACCES;
  return -1;
}

/* Move a descriptor to the caller. It replaces `number` there, unless that is negative. */
static long hand_over(int listener, uint64_t id, int file, int number, int open_flags) {
  if (file < 0) return -errno;
  struct new_descriptor given = {id, number < 0 ? 0 : AT_THAT_NUMBER, file, number < 0 ? 0 : number, open_flags};
  long result = or_error(ioctl(listener, ADD_DESCRIPTOR, &given));
  close(file);
  return result;
}

/* A new socket that is bound or connected to `path`. It never blocks, because no one else would be served meanwhile. */
static int open_socket(enum request request, int type, const char *path) {
  struct sockaddr_un address = {AF_UNIX, ""};
  strcpy(address.sun_path, path);
  int made = socket(AF_UNIX, (type == SOCK_SEQPACKET ? type : SOCK_STREAM) | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (made < 0 || !(request == BIND ? bind : connect)(made, &address, sizeof address)) return made;
  int error = errno;
  close(made);
  errno = error;
  return -1;
}

static long act(const struct table *table, int listener, const struct notification *asked, struct subject *subject) {
  const __u64 *values = asked->call.args + 2;
  bool is_writable = is_mounted(table, subject->path, WRITE);
  char name[100];
  switch ((enum request)asked->call.args[1]) {
  case SET_MODE:
    return is_writable ? or_error(chmod(subject->handle, values[0])) : -EROFS;
  case SET_TIMES:
    return is_writable ? or_error(utimensat(AT_FDCWD, subject->handle, (const struct timespec *)values, 0)) : -EROFS;
  case REOPEN:
    return hand_over(listener, asked->id, reopen(subject, values[0]), -1, values[0] & O_CLOEXEC);
  case CONNECT:
    if (!is_writable && !is_mounted(table, subject->path, READ)) return -EACCES;
    return hand_over(listener, asked->id, open_socket(CONNECT, values[1], subject->handle), values[0], 0);
  case BIND:
    if (!is_writable) return -EROFS;
    long number = asked->id >> 1, result;
    snprintf(name, sizeof name, "%s/" BOUND_NAME "%ld", subject->handle, number);
    result = hand_over(listener, asked->id, open_socket(BIND, values[1], name), values[0], 0);
    return result < 0 ? result : number;
  }
  return -EINVAL;
}

static long serve_file(const struct table *table, int listener, const struct notification *asked) {
  struct subject subject;
  snprintf(subject.path, sizeof subject.path, "/proc/%u/fd/%d", asked->pid, (int)asked->call.args[0]);
  if ((subject.file = open(subject.path, O_PATH | O_CLOEXEC)) < 0) return errno == ENOENT ? -EBADF : -errno;
  snprintf(subject.handle, sizeof subject.handle, "/proc/self/fd/%d", subject.file);
  long result = or_error(readlink(subject.handle, subject.path, sizeof subject.path - 1));
  if (result >= 0) {
    subject.path[result] = 0;
    /* If the caller has died, its id may be another process's by now. */
    result = ioctl(listener, IS_WAITING, &asked->id) ? -ESRCH : act(table, listener, asked, &subject);
  }
  close(subject.file);
  return result;
}

void serve_request(const struct table *table, int listener) {
  struct notification asked = {0};
  if (ioctl(listener, RECEIVE, &asked)) return;
  struct response answer = {asked.id, 0, 0, 0};
  if (asked.call.nr == SYS_fchmod) {
    long result = serve_file(table, listener, &asked);
    if (result < 0) answer.error = result;
    else answer.value = result;
  } else {
    int pid = asked.call.args[0];
    bool is_group = asked.call.nr == SYS_kill && pid < -1 && pid != INT_MIN;
    if (is_group ? is_group_in_sandbox(-pid) : is_in_sandbox(pid)) answer.flags = LET_IT_RUN;
    else answer.error = -ESRCH;
  }
  ioctl(listener, RESPOND, &answer);
}

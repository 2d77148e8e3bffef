/* Unix sockets, which are reached through descriptors: the host's path may be longer than an address can hold. */
#include "mapper.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

#define PATH_START offsetof(struct sockaddr_un, sun_path)

/* The addresses of the last sockets that were bound. The kernel only knows the descriptor's path. */
static struct bound {
  ino_t inode;
  char address[sizeof(struct sockaddr_un) + 1];
} bound[16];
static unsigned bound_count;

/* The supervisor puts a new socket in the place of this one, which then gets the old one's flags. */
static long attach_by_supervisor(int socket, enum request request, int file) {
  int type;
  TRY(sys(SYS_getsockopt, socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}));
  long result, flags = sys(SYS_fcntl, socket, F_GETFL), closes = sys(SYS_fcntl, socket, F_GETFD);
  while ((result = ask_supervisor(file, request, socket, type, 0, 0)) == -EAGAIN && !(flags & O_NONBLOCK))
    sys(SYS_nanosleep, (&(struct timespec){0, 1000000})); /* the listener's queue is full */
  sys(SYS_fcntl, socket, F_SETFL, flags);
  sys(SYS_fcntl, socket, F_SETFD, closes);
  return result;
}

/* Connect to `file`, or bind in it under BOUND_NAME and the number that is returned. */
static long attach(int socket, enum request request, int file) {
  if (table->confined) return attach_by_supervisor(socket, request, file);
  struct sockaddr_un address = {AF_UNIX, ""};
  char *end = write_number(address.sun_path, "/proc/self/fd/", file);
  long number = sys(SYS_gettid);
  if (request == BIND) write_number(end, "/" BOUND_NAME, number);
  TRY(sys(request == BIND ? SYS_bind : SYS_connect, socket, &address, sizeof address));
  return number;
}

static long connect_to(struct work *work, int socket, const char *path) {
  TRY(resolve(work, AT_FDCWD, path, ALWAYS, &work->place));
  long file = TRY(sys(SYS_openat, AT_FDCWD, work->place.outside, O_PATH | O_CLOEXEC));
  long result = attach(socket, CONNECT, file);
  sys(SYS_close, file);
  return result < 0 ? result : 0;
}

static long bind_to(struct work *work, int socket, const char *path) {
  struct stat status;
  char *outside = work->place.outside, first_name[48];
  TRY(resolve(work, AT_FDCWD, path, NEVER, &work->place));
  if (!sys(SYS_newfstatat, AT_FDCWD, outside, &status, AT_SYMLINK_NOFOLLOW)) return -EADDRINUSE;
  if (work->place.mount->access != WRITE) return -EROFS;
  char *name = outside + strlen(outside);
  while (name[-1] != '/') name--;
  name[-1] = 0;
  long directory = TRY(sys(SYS_openat, AT_FDCWD, outside, O_PATH | O_CLOEXEC));
  long result = attach(socket, BIND, directory);
  if (result >= 0) {
    write_number(first_name, BOUND_NAME, result);
    result = sys(SYS_renameat2, directory, first_name, directory, name, 0);
  }
  sys(SYS_close, directory);
  TRY(result);
  TRY(sys(SYS_fstat, socket, &status));
  struct bound *note = &bound[__atomic_fetch_add(&bound_count, 1, __ATOMIC_RELAXED) % COUNT(bound)];
  note->inode = status.st_ino;
  memcpy(note->address, &(sa_family_t){AF_UNIX}, PATH_START);
  memcpy(note->address + PATH_START, path, strlen(path) + 1);
  return 0;
}

static long own_address(int socket, void *address, socklen_t *room) {
  struct stat status;
  TRY(sys(SYS_fstat, socket, &status));
  for (struct bound *note = bound; note < bound + COUNT(bound); note++) {
    if (note->inode != status.st_ino) continue;
    socklen_t size = PATH_START + strlen(note->address + PATH_START) + 1;
    memcpy(address, note->address, size < *room ? size : *room);
    *room = size;
    return 0;
  }
  return sys(SYS_getsockname, socket, address, room);
}

long socket_call(struct work *work, long number, const long *a) {
  if (number == SYS_getsockname) return own_address(a[0], (void *)a[1], (socklen_t *)a[2]);
  if (number != SYS_bind && number != SYS_connect) return -ENOSYS;
  const struct sockaddr_un *address = (const void *)a[1];
  socklen_t size = a[2];
  if (size <= PATH_START || size > sizeof *address || address->sun_family != AF_UNIX || !*address->sun_path)
    return -ENETUNREACH; /* an abstract address belongs to the host's network too */
  char path[sizeof address->sun_path + 1];
  ((char *)memcpy(path, address->sun_path, size - PATH_START))[size - PATH_START] = 0;
  return (number == SYS_bind ? bind_to : connect_to)(work, a[0], path);
}

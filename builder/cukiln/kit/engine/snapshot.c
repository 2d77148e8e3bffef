/* Pause cicc or cudafe++ part-way through its input, and fork it for each source that starts the same way.
   snapshots.py is the other side, and says why. This is linked into the preloaded library. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define REFUSED 99 /* after any failure, the broker runs the action in the plain way */

static const char *input_name, *unread_name; /* the source, and a file that differs between the forks */
static int input = -1;
static long position, pause_at = -1;

static void log_here(void) {
  int log = open("messages", O_WRONLY | O_CREAT | O_EXCL, 0644);
  if (log < 0 || dup2(log, 1) < 0 || dup2(log, 2) < 0) _exit(REFUSED);
  close(log);
}

__attribute__((constructor)) static void start(void) {
  if (!(input_name = getenv("KIT_SNAPSHOT_INPUT"))) return;
  unread_name = getenv("KIT_SNAPSHOT_UNREAD");
  pause_at = atol(getenv("KIT_SNAPSHOT_AT"));
  log_here();
}

static void report(int broker, int status, struct rusage *used) {
  long micro = (used->ru_utime.tv_sec + used->ru_stime.tv_sec) * 1000000 + used->ru_utime.tv_usec + used->ru_stime.tv_usec;
  long numbers[] = {status, micro, used->ru_maxrss};
  send(broker, numbers, sizeof numbers, MSG_NOSIGNAL);
}

/* A fork has only one thread, and shares its parent's open files. */
static int can_fork(void) {
  struct stat threads, file;
  for (int descriptor = 3; descriptor < 64; descriptor++)
    if (descriptor != input && !fstat(descriptor, &file) && S_ISREG(file.st_mode) && file.st_nlink &&
        (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY)
      return 0;
  int tasks = open("/proc/self/task", O_RDONLY); /* not stat(), whose wrapper has nothing to call in an old glibc */
  int has_threads = !fstat(tasks, &threads) && threads.st_nlink > 3;
  close(tasks);
  return !has_threads;
}

/* Wait for requests until the broker closes its socket. It returns only in a fork, which is then in its own directory. */
static void serve(void) {
  struct sockaddr_un address = {AF_UNIX, "socket"};
  struct { long pause_at; char directory[24]; } request;
  struct rusage used;
  if (!can_fork()) _exit(REFUSED);
  fflush(0);
  for (;;) {
    int broker = socket(AF_UNIX, SOCK_STREAM, 0), status;
    if (connect(broker, (struct sockaddr *)&address, sizeof address)) break;
    getrusage(RUSAGE_SELF, &used);
    report(broker, 0, &used);
    /* The first fork only waits for the second, and reports how that ended. */
    if (recv(broker, &request, sizeof request, MSG_WAITALL) == sizeof request && !fork()) {
      pid_t compiler = fork();
      if (!compiler) {
        close(broker);
        close(input);
        pause_at = request.pause_at;
        if (chdir(request.directory) || (input = open(input_name, O_RDONLY)) < 0) _exit(REFUSED);
        return log_here();
      }
      if (compiler > 0 && wait4(compiler, &status, 0, &used) > 0) report(broker, status, &used);
      _exit(0);
    }
    close(broker);
    while (waitpid(-1, 0, WNOHANG) > 0) {}
  }
  while (wait(0) > 0) {}
  _exit(0);
}

static ssize_t read_input(void *unused, char *buffer, size_t size) {
  while (position == pause_at) serve();
  if (position < pause_at && size > pause_at - position) size = pause_at - position;
  ssize_t count = pread(input, buffer, size, position);
  if (count < 0) _exit(REFUSED);
  position += count;
  return count;
}

static int tell_position(void *unused, off64_t *offset, int whence) {
  if (*offset || whence != SEEK_CUR) _exit(REFUSED); /* a compiler that seeks may have seen more than the start */
  *offset = position;
  return 0;
}

/* Called with each stream that the compiler opens. The first one on the source is replaced by one that can pause. */
__attribute__((visibility("hidden"))) FILE *kit_opened(const char *path, FILE *stream) {
  if (!input_name || !stream || input >= 0 || strcmp(path, input_name)) return stream;
  fclose(stream);
  input = open(path, O_RDONLY);
  return fopencookie(0, "r", (cookie_io_functions_t){.read = read_input, .seek = tell_position});
}

/* Called with each path that the compiler opens or asks about. */
__attribute__((visibility("hidden"))) void kit_looks_at(const char *path) {
  if (pause_at >= 0 && !strcmp(path, unread_name)) _exit(REFUSED);
}

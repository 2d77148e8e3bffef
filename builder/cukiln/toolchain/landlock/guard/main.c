/* guard MAPPER SCRATCH LANDLOCK_ABI DIRECTORY [OPTION NAME VALUE]... -- PROGRAM ARGV...
 *
 * The options are --read, --write, --device, --supervised, --private (whose value is unused), --link and --env.
 * With an ABI of 0, paths are mapped and nothing is confined.
 *
 * There are three processes. The first only waits, so that the caller may kill it at any moment. The second, the
 * supervisor, notices that, and then kills all that the third, the command, has started. */
#include "guard.h"

#include <dirent.h>
#include <linux/capability.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

static char *private_directory; /* set in the supervisor only */

long must(long result, const char *what) {
  if (result >= 0) return result;
  fprintf(stderr, "sandbox: %s: %s\n", what, strerror(errno));
  exit(1);
}

char *joined(const char *first, const char *second) {
  char *text;
  must(asprintf(&text, "%s%s", first, second), "no memory");
  return text;
}

static int exit_code(int status) { return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status); }

/* Landlock does not restrict files that are open already. */
static void close_inherited_files(void) {
  DIR *open_files = opendir("/proc/self/fd");
  must(open_files ? 0 : -1, "/proc/self/fd");
  for (struct dirent *entry; (entry = readdir(open_files));)
    if (atoi(entry->d_name) > 2 && atoi(entry->d_name) != dirfd(open_files)) close(atoi(entry->d_name));
  closedir(open_files);
}

/* Even root, as in a container, keeps no capability and gains none from a program. */
static void drop_privileges(void) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct none[2] = {0};
  must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "cannot give up privileges");
  must(syscall(SYS_capset, &header, none), "cannot give up capabilities");
}

static void clean_up(void) {
  if (!private_directory) return;
  end_all_processes();
  remove_tree(AT_FDCWD, private_directory);
}

/* Returns the words after the options. */
static char **read_options(char **words, char **environment) {
  static const char *const mounts[] = {
      [READ] = "--read", [WRITE] = "--write", [DEVICE] = "--device", [SUPERVISED] = "--supervised"};
  for (; strcmp(*words, "--"); words += 3) {
    for (size_t access = 0; access < COUNT(mounts); access++)
      if (!strcmp(*words, mounts[access])) add_mount(access, words[1], words[2]);
    if (!strcmp(*words, "--private")) add_private_directory(words[1]);
    if (!strcmp(*words, "--link")) add_link(words[1], words[2]);
    if (!strcmp(*words, "--env")) *environment++ = joined(joined(words[1], "="), words[2]);
  }
  return words + 1;
}

/* Serve the sandbox until the command ends or the first process has gone. */
static int supervise(const struct table *table, int command, int exits, int first_process, int listener) {
  struct pollfd events[] = {{first_process, POLLIN, 0}, {exits, POLLIN, 0}, {listener, POLLIN, 0}};
  while (!events[0].revents) {
    if (poll(events, table->confined ? 3 : 2, -1) < 0) continue;
    if (events[2].revents & POLLIN) serve_request(table, listener);
    if (events[1].revents) {
      struct signalfd_siginfo signal;
      must(read(exits, &signal, sizeof signal), "cannot wait");
      for (int status, ended; (ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0;)
        if (ended == command) return exit_code(status);
    }
  }
  return 128 + SIGKILL;
}

static int run_supervisor(int argc, char **argv, int first_process) {
  char *mapper = argv[1], *directory = joined(argv[2], "/sandbox-XXXXXX");
  int abi = atoi(argv[3]);
  must(setsid(), "cannot leave the caller's session");
  must(prctl(PR_SET_CHILD_SUBREAPER, 1), "cannot adopt orphans");
  must(mkdtemp(directory) ? 0 : -1, argv[2]);
  private_directory = directory;
  atexit(clean_up);
  flock(open(directory, O_RDONLY | O_CLOEXEC), LOCK_SH); /* tells other runs that it is in use */

  char **environment = calloc(argc, sizeof(char *)), *table_path = joined(directory, "/table");
  start_layout(directory, abi);
  char **words = read_options(argv + 5, environment) - 4;
  const struct table *table = write_layout(table_path);
  memcpy(words, (char *[]){mapper, table_path, "", argv[4]}, 4 * sizeof *words); /* see mapper/start.c */

  sigset_t child_exits, before;
  sigemptyset(&child_exits);
  sigaddset(&child_exits, SIGCHLD);
  sigprocmask(SIG_BLOCK, &child_exits, &before);
  int exits = must(signalfd(-1, &child_exits, SFD_CLOEXEC), "cannot watch the command");
  /* The two share their descriptors until the command starts. That is how the supervisor gets the listener. */
  int listener = must(fcntl(exits, F_DUPFD_CLOEXEC, 0), "cannot reserve a descriptor");
  int command = must(syscall(SYS_clone, CLONE_FILES | CLONE_VFORK | SIGCHLD, 0, 0, 0, 0), "cannot start a process");
  if (command) return supervise(table, command, exits, first_process, listener);

  private_directory = NULL;
  must(setsid(), "cannot start a session");
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigdelset(&before, SIGSYS);
  sigprocmask(SIG_SETMASK, &before, NULL);
  if (abi) {
    restrict_files(table, abi, mapper, table_path);
    must(dup3(restrict_system_calls(), listener, O_CLOEXEC), "cannot pass the listener on");
  }
  return must(execve(mapper, words, environment), mapper);
}

int main(int argc, char **argv) {
  int alive[2], status;
  close_inherited_files();
  drop_privileges();
  signal(SIGCHLD, SIG_DFL);
  must(pipe2(alive, O_CLOEXEC), "cannot make a pipe");
  int supervisor = must(fork(), "cannot start a process");
  close(alive[supervisor ? 0 : 1]);
  if (!supervisor) return run_supervisor(argc, argv, alive[0]);
  must(waitpid(supervisor, &status, 0), "cannot wait");
  return exit_code(status);
}

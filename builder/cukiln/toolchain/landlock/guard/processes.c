/* The sandbox's processes are the supervisor's descendants: it adopts every orphan, so none can leave. */
#include "guard.h"

#include <dirent.h>
#include <signal.h>
#include <sys/wait.h>

/* 0 if there is no such process. */
static int parent_of(int pid) {
  char text[512];
  int parent = 0;
  snprintf(text, sizeof text, "/proc/%d/stat", pid);
  int file = open(text, O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  ssize_t size = read(file, text, sizeof text);
  close(file);
  char *after_name = size > 0 ? memrchr(text, ')', size) : NULL;
  text[sizeof text - 1] = 0;
  if (after_name) sscanf(after_name, ") %*c %d", &parent);
  return parent;
}

bool is_in_sandbox(int pid) {
  while (pid > 1 && (pid = parent_of(pid)))
    if (pid == getpid()) return true;
  return false;
}

/* The next process in a listing of /proc, or 0. */
static int next_process(DIR *proc) {
  for (struct dirent *entry; proc && (entry = readdir(proc));)
    if (atoi(entry->d_name) > 0) return atoi(entry->d_name);
  return 0;
}

/* One member is enough: a group lies within one session, and the sandbox shares no session. */
bool is_group_in_sandbox(int group) {
  DIR *proc = opendir("/proc");
  int pid;
  while ((pid = next_process(proc)) && !(getpgid(pid) == group && is_in_sandbox(pid))) {}
  if (proc) closedir(proc);
  return pid;
}

/* Only children are killed, because their ids cannot be reused meanwhile. Their own children are the next round's. */
void end_all_processes(void) {
  for (int ended; (ended = waitpid(-1, NULL, WNOHANG | __WALL)) >= 0;) {
    if (ended) continue;
    DIR *proc = opendir("/proc");
    for (int pid; (pid = next_process(proc));)
      if (parent_of(pid) == getpid()) kill(-pid, SIGKILL), kill(pid, SIGKILL);
    if (proc) closedir(proc);
    usleep(1000);
  }
}

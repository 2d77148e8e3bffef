/* The mapper loads each program of the sandbox, stays in its memory, and translates the paths of its system calls.
 * It has no C library. It protects nothing: a build that gets around it still meets the guard's limits. */
#pragma once
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../shared.h"

#define USER 1000 /* the user and group that a build sees, as under bubblewrap */
#define NOBODY 65534

/* A real system call, which is not translated. Errors are negative. */
long system_call(long number, long a, long b, long c, long d, long e, long f);
#define sys(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(number, a, b, c, d, e, f, ...) \
  system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define TRY(result) \
  ({ \
    long tried = (result); \
    if (tried < 0) return tried; \
    tried; \
  })

extern char __executable_start[], _end[]; /* the mapper's own addresses, from the linker */
extern const struct table *table;
extern const char *mapper_path, *table_path, *program_path;

/* A path that has been translated. */
struct place {
  const struct mount *mount;
  bool is_mount_point;
  char outside[PATH_MAX];
};

/* The memory for one system call. Calls nest, through signals, and run in several threads. */
struct work {
  char pending[PATH_MAX], target[PATH_MAX]; /* the rest of a path, and the link that is being followed */
  char inside[PATH_MAX];                    /* the last path that was resolved, free of links */
  struct place place, second;
};

/* Whether a link at the end of a path is followed. */
enum follow { NEVER, BEFORE_SLASH, ALWAYS };

/* paths.c */
long resolve(struct work *work, int directory, const char *path, enum follow follow, struct place *place);
long working_directory(struct work *work);                /* into `inside`; returns the length */
long read_link(struct work *work, const char *outside);   /* likewise */
char *write_number(char *to, const char *prefix, long number); /* returns the end */

/* files.c, sockets.c: -ENOSYS for a call that is not theirs */
long file_call(struct work *work, long number, const long *arguments);
long socket_call(struct work *work, long number, const long *arguments);
long ask_supervisor(int file, enum request request, long a, long b, long c, long d);

/* programs.c */
#define ADDED_WORDS 16 /* the most that starting a program adds to its arguments */
long execute(struct work *work, char **room, int directory, const char *path, char **argv, char **environment);
struct loaded {
  uintptr_t base, entry, headers, header_count;
};
long load(struct work *work, const char *path, struct loaded *loaded, char *interpreter);

/* traps.c */
void handle_traps(void);
long start_trapping(void);

/* What the guard and the mapper agree on. __init__.py explains the two. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum access {
  READ,       /* read-only */
  WRITE,      /* the build's own */
  DEVICE,     /* may be read and written, but not changed: /dev/null */
  SUPERVISED, /* opened by the supervisor, which picks what may be: /proc and terminals */
};

/* A path inside the sandbox, and the host's file or directory that it shows. Neither ends in a slash. */
struct mount {
  uint32_t inside, inside_size, outside, outside_size; /* offsets into the table, and lengths */
  enum access access;
};

/* The guard writes this file, and each process maps it. The strings follow the mounts. */
#define BUCKETS (1 << 15)
struct table {
  uint32_t count, uid;
  bool confined;
  uint16_t buckets[BUCKETS]; /* by the hash of the inside path, with linear probing; 0 is empty */
  struct mount mounts[];     /* the first is the root, whose inside path is "" */
};

static inline const char *text_at(const struct table *table, uint32_t offset) { return (const char *)table + offset; }

/* FNV-1a */
#define HASH_START 0xcbf29ce484222325
static inline uint64_t hash_step(uint64_t hash, char next) { return (hash ^ (unsigned char)next) * 0x100000001b3; }

/* The mapper asks the supervisor by the system call fchmod(descriptor, request, ...). The values travel in registers,
 * so the build cannot change them between the check and the use. The descriptor may be an O_PATH one. */
enum request {
  SET_MODE,  /* mode */
  SET_TIMES, /* two timespecs */
  REOPEN,    /* flags; returns a new descriptor */
  CONNECT,   /* socket, type; replaces the socket by one that is connected to the descriptor's file */
  BIND,      /* socket, type; likewise, bound in the descriptor's directory as BOUND_NAME and the number returned */
};
#define BOUND_NAME ".cukiln-socket-"

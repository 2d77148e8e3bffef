/* The table of mounts, and a private directory that holds the root's skeleton and /tmp. */
#include "guard.h"

#include <dirent.h>

#define MAX_MOUNTS (BUCKETS / 2)

static struct entry {
  const char *inside, *outside;
  enum access access;
} entries[MAX_MOUNTS];
static size_t count;
static const char *home;
static bool is_confined;

void start_layout(const char *directory, bool confined) {
  home = directory;
  is_confined = confined;
  entries[count++] = (struct entry){"", joined(home, "/root"), READ};
  must(mkdir(entries[0].outside, 0755), entries[0].outside);
}

/* The host's path for something new at `inside`, with its parents made. NULL if that is in a read-only mount.
 * Mounts come after those that hold them. */
static char *make_room(const char *inside) {
  struct entry *holder = entries + count;
  size_t size;
  do size = strlen((--holder)->inside);
  while (strncmp(inside, holder->inside, size) || inside[size] != '/');
  if (holder != entries && holder->access != WRITE) return NULL;
  char *path = joined(holder->outside, inside + size);
  for (char *slash = path + strlen(holder->outside); (slash = strchr(slash + 1, '/')); *slash = '/') {
    struct stat status;
    *slash = 0;
    mkdir(path, 0755);
    must(lstat(path, &status), path);
    errno = ENOTDIR; /* an earlier build may have left a link, which could lead anywhere */
    must(S_ISDIR(status.st_mode) ? 0 : -1, path);
  }
  return path;
}

void add_mount(enum access access, const char *inside, const char *outside) {
  struct stat status;
  must(stat(outside, &status), outside);
  errno = E2BIG;
  must(count < MAX_MOUNTS ? 0 : -1, "too many mounts");
  char *point = make_room(inside); /* so that listing its directory shows the mount */
  if (point && S_ISDIR(status.st_mode)) mkdir(point, 0755);
  else if (point) mknod(point, S_IFREG | 0444, 0);
  entries[count++] = (struct entry){inside, outside, access};
}

void add_private_directory(const char *inside) {
  char *path = joined(home, strrchr(inside, '/'));
  must(mkdir(path, 0755), path);
  add_mount(WRITE, inside, path);
}

void add_link(const char *inside, const char *target) {
  char *path = make_room(inside);
  if (path) must(symlink(target, path), path);
}

static uint32_t append(struct table *table, size_t *size, const char *text) {
  size_t offset = *size;
  *size = stpcpy((char *)table + offset, text) + 1 - (char *)table;
  return offset;
}

const struct table *write_layout(const char *path) {
  size_t size = sizeof(struct table) + count * sizeof(struct mount), texts = 0;
  for (size_t i = 0; i < count; i++) texts += strlen(entries[i].inside) + strlen(entries[i].outside) + 2;
  struct table *table = calloc(1, size + texts);
  must(table ? 0 : -1, "no memory");
  table->count = count;
  table->uid = getuid();
  table->confined = is_confined;
  for (size_t i = 0; i < count; i++) {
    const char *inside = entries[i].inside, *outside = entries[i].outside;
    table->mounts[i] = (struct mount){append(table, &size, inside), strlen(inside), append(table, &size, outside),
                                      strlen(outside), entries[i].access};
    uint64_t hash = HASH_START;
    while (*inside) hash = hash_step(hash, *inside++);
    while (table->buckets[hash % BUCKETS]) hash++;
    table->buckets[hash % BUCKETS] = i;
  }
  FILE *file = fopen(path, "wxe");
  must(file && fwrite(table, size, 1, file) && !fclose(file) ? 0 : -1, path);
  return table;
}

/* No process of the sandbox is left by now. It may have closed directories to their owner. */
void remove_tree(int parent, const char *name) {
  struct stat status;
  if (!unlinkat(parent, name, 0) || !unlinkat(parent, name, AT_REMOVEDIR)) return;
  if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISDIR(status.st_mode)) return;
  if (~status.st_mode & 0700) fchmodat(parent, name, 0700, 0);
  DIR *directory = fdopendir(openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
  if (!directory) return;
  for (struct dirent *entry; (entry = readdir(directory));)
    if (strcmp(entry->d_name, ".") && strcmp(entry->d_name, "..")) remove_tree(dirfd(directory), entry->d_name);
  closedir(directory);
  unlinkat(parent, name, AT_REMOVEDIR);
}

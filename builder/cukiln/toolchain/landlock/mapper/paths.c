/* Paths inside the sandbox to the host's, and back. Links are followed here, as the sandbox would see them. */
#include "mapper.h"

#define MAX_LINKS 40

/* The hashes of paths in read-only mounts that are known not to be links. It spares most calls of readlink. */
static uint64_t plain_paths[1024];

char *write_number(char *to, const char *prefix, long number) {
  while (*prefix) *to++ = *prefix++;
  if (number >= 10) to = write_number(to, "", number / 10);
  *to++ = '0' + number % 10;
  *to = 0;
  return to;
}

/* The innermost mount that holds a path. Also gives the path's hash. */
static const struct mount *mount_of(const char *path, size_t size, uint64_t *hash) {
  const struct mount *found = table->mounts;
  *hash = HASH_START;
  for (size_t end = 1; end <= size; end++) {
    *hash = hash_step(*hash, path[end - 1]);
    if (end < size && path[end] != '/') continue;
    for (uint64_t slot = *hash; table->buckets[slot % BUCKETS]; slot++) {
      const struct mount *mount = &table->mounts[table->buckets[slot % BUCKETS]];
      if (mount->inside_size == end && !memcmp(text_at(table, mount->inside), path, end)) found = mount;
    }
  }
  return found;
}

static long join(char *to, const char *first, size_t first_size, const char *second, size_t second_size) {
  if (first_size + second_size + sizeof "/." > PATH_MAX) return -ENAMETOOLONG;
  memcpy(to, first, first_size);
  memcpy(to + first_size, second, second_size);
  to[first_size + second_size] = 0;
  return first_size + second_size;
}

static long to_outside(const char *inside, size_t size, struct place *place, uint64_t *hash) {
  const struct mount *mount = place->mount = mount_of(inside, size, hash);
  place->is_mount_point = size == mount->inside_size;
  return join(place->outside, text_at(table, mount->outside), mount->outside_size, inside + mount->inside_size,
              size - mount->inside_size);
}

/* The root is "". A directory may be mounted twice, as /usr/bin and /sbin are: then the wider mount names it. */
static long to_inside(const char *outside, size_t size, char *inside) {
  const struct mount *best = NULL, *mount;
  uint64_t hash;
  for (mount = table->mounts; mount < table->mounts + table->count; mount++) {
    size_t end = mount->outside_size;
    if (end > size || (end < size && outside[end] != '/') || (best && best->outside_size <= end)) continue;
    if (memcmp(outside, text_at(table, mount->outside), end)) continue;
    long length = TRY(join(inside, text_at(table, mount->inside), mount->inside_size, outside + end, size - end));
    if (mount_of(inside, length, &hash) == mount) best = mount; /* else another mount covers it */
  }
  if (!best) return -ENOENT;
  return join(inside, text_at(table, best->inside), best->inside_size, outside + best->outside_size,
              size - best->outside_size);
}

/* Where a relative path starts. */
static long start_of(struct work *work, int directory, char *spare) {
  char handle[32];
  if (directory == AT_FDCWD) return to_inside(spare, TRY(sys(SYS_getcwd, spare, PATH_MAX)) - 1, work->inside);
  if (directory < 0) return -EBADF;
  write_number(handle, "/proc/self/fd/", directory);
  long size = sys(SYS_readlink, handle, spare, PATH_MAX);
  return size < 0 ? -EBADF : to_inside(spare, size, work->inside);
}

static long name_root(char *inside, long size) { return size ? size : join(inside, "/", 1, "", 0); }

long working_directory(struct work *work) {
  return name_root(work->inside, start_of(work, AT_FDCWD, work->place.outside));
}

static bool is_descriptor_link(const char *outside) {
  size_t size = strlen(outside);
  while (outside[size - 1] != '/') size--;
  return size > 10 && !memcmp(outside, "/proc/", 6) && !memcmp(outside + size - 4, "/fd/", 4);
}

/* A link's target as the sandbox sees it: those in /proc hold the host's paths. `spare` is overwritten. */
static long target_of(const char *outside, char *target, char *spare) {
  long size = TRY(sys(SYS_readlink, outside, target, PATH_MAX - 1));
  target[size] = 0;
  if (*target != '/' || memcmp(outside, "/proc/", 6) || size == 1) return size;
  char own_program[32];
  memcpy(write_number(own_program, "/proc/", sys(SYS_getpid)), "/exe", 5);
  if (!memcmp(outside, own_program, strlen(own_program) + 1))
    return join(target, program_path, strlen(program_path), "", 0);
  long mapped = name_root(spare, to_inside(target, size, spare));
  return mapped < 0 ? size : join(target, spare, mapped, "", 0);
}

long read_link(struct work *work, const char *outside) { return target_of(outside, work->inside, work->pending); }

long resolve(struct work *work, int directory, const char *path, enum follow follow, struct place *place) {
  if (!path) return -EFAULT;
  size_t length = strlen(path);
  if (!length) return -ENOENT;
  if (length >= PATH_MAX) return -ENAMETOOLONG;
  /* What is still to walk lies at the end of its buffer, so that a link's target can be put before it. */
  char *inside = work->inside, *next = memcpy(work->pending + PATH_MAX - 1 - length, path, length + 1);
  long size = *path == '/' ? 0 : TRY(start_of(work, directory, place->outside)), links = 0;
  const char *ending = ""; /* a last slash or dot, by which the kernel demands a directory */
  uint64_t hash;

  while (true) {
    while (*next == '/') next++;
    if (!*next) break;
    const char *name = next, *after;
    while (*next && *next != '/') next++;
    for (after = next; *after == '/'; after++) {}
    long name_size = next - name, parent_size = size;
    if (*name == '.' && (name_size == 1 || (name_size == 2 && name[1] == '.'))) {
      while (name_size == 2 && size && inside[--size] != '/') {}
      ending = "/.";
      continue;
    }
    size += TRY(size + name_size + 4 > PATH_MAX ? -ENAMETOOLONG : join(inside + size, "/", 1, name, name_size));
    ending = *next ? "/" : "";
    if (!*after && follow != ALWAYS && (follow == NEVER || !*next)) break;

    TRY(to_outside(inside, size, place, &hash));
    uint64_t *known = &plain_paths[hash % COUNT(plain_paths)];
    if (place->is_mount_point || *known == hash) continue;
    if (!*next && is_descriptor_link(place->outside)) break; /* the kernel follows it, even to a pipe */
    long target_size = target_of(place->outside, work->target, place->outside);
    if (target_size == -EINVAL) {
      if (place->mount->access == READ) *known = hash;
    } else if (target_size != -ENOENT || *after) {
      if (++links > MAX_LINKS) return -ELOOP;
      if (TRY(target_size) > next - work->pending) return -ENAMETOOLONG;
      next = memcpy(next - target_size, work->target, target_size);
      size = *next == '/' ? 0 : parent_size;
    }
  }
  inside[size] = 0;
  long end = TRY(to_outside(inside, size, place, &hash));
  memcpy(place->outside + end, ending, strlen(ending) + 1);
  return 0;
}

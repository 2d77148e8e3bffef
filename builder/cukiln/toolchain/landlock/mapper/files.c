/* The system calls on files. Each old form becomes its *at form, on the host's path. */
#include "mapper.h"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/time.h>
#include <utime.h>

#define HERE AT_FDCWD

long ask_supervisor(int file, enum request request, long a, long b, long c, long d) {
  long result;
  while ((result = sys(SYS_fchmod, file, request, a, b, c, d)) == -EINTR) {}
  return result;
}

static enum follow unless_flag(int flags) { return flags & AT_SYMLINK_NOFOLLOW ? BEFORE_SLASH : ALWAYS; }
static bool is_by_descriptor(const char *path, int flags) { return flags & AT_EMPTY_PATH && (!path || !*path); }

static bool exists(const struct place *place) {
  struct stat status;
  return !sys(SYS_newfstatat, HERE, place->outside, &status, AT_SYMLINK_NOFOLLOW);
}

static long open_file(struct work *work, int directory, const char *path, int flags, int mode) {
  struct place *place = &work->place;
  bool must_create = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
  TRY(resolve(work, directory, path, must_create ? NEVER : flags & O_NOFOLLOW ? BEFORE_SLASH : ALWAYS, place));
  if (place->mount->access == READ && !(flags & O_PATH) && flags & (O_ACCMODE | O_CREAT | O_TRUNC)) {
    if (!exists(place)) return flags & O_CREAT ? -EROFS : -ENOENT;
    if (must_create || flags & (O_ACCMODE | O_TRUNC)) return must_create ? -EEXIST : -EROFS;
  }
  long file = sys(SYS_openat, HERE, place->outside, flags, mode);
  if (file != -EACCES || place->mount->access != SUPERVISED || !table->confined) return file;
  long handle = TRY(sys(SYS_openat, HERE, place->outside, O_PATH | O_CLOEXEC));
  file = ask_supervisor(handle, REOPEN, flags, 0, 0, 0);
  sys(SYS_close, handle);
  return file;
}

static long truncate_file(struct work *work, const char *path, long size) {
  long file = TRY(open_file(work, HERE, path, O_WRONLY | O_NONBLOCK | O_CLOEXEC, 0));
  long result = sys(SYS_ftruncate, file, size);
  sys(SYS_close, file);
  return result;
}

static uint32_t shown_owner(uint32_t uid) { return uid == table->uid ? USER : NOBODY; }

/* newfstatat and statx take a descriptor in place of a path. For a path, this gives the host's. */
static long to_examine(struct work *work, int directory, const char **path, int flags) {
  if (is_by_descriptor(*path, flags)) return *path = "", 0;
  TRY(resolve(work, directory, *path, unless_flag(flags), &work->place));
  return *path = work->place.outside, 0;
}

static long get_status(struct work *work, int directory, const char *path, struct stat *status, int flags) {
  TRY(to_examine(work, directory, &path, flags));
  TRY(sys(SYS_newfstatat, directory, path, status, flags));
  status->st_gid = status->st_uid = shown_owner(status->st_uid);
  return 0;
}

static long get_statx(struct work *work, int directory, const char *path, int flags, int mask, struct statx *status) {
  TRY(to_examine(work, directory, &path, flags));
  TRY(sys(SYS_statx, directory, path, flags, mask, status));
  status->stx_gid = status->stx_uid = shown_owner(status->stx_uid);
  return 0;
}

static long get_file_system(struct work *work, const char *path, struct statfs *status) {
  TRY(resolve(work, HERE, path, ALWAYS, &work->place));
  TRY(sys(SYS_statfs, work->place.outside, status));
  /* Before 2.33, glibc has no semaphores unless this is a tmpfs. */
  if (!memcmp(work->inside, "/dev/shm", sizeof "/dev/shm")) status->f_type = TMPFS_MAGIC;
  return 0;
}

static long check_access(struct work *work, int directory, const char *path, int mode) {
  TRY(resolve(work, directory, path, ALWAYS, &work->place));
  TRY(sys(SYS_faccessat, HERE, work->place.outside, mode));
  return mode & W_OK && work->place.mount->access == READ ? -EROFS : 0;
}

static long get_link(struct work *work, int directory, const char *path, char *target, int room) {
  if (room <= 0) return -EINVAL;
  TRY(resolve(work, directory, path, BEFORE_SLASH, &work->place));
  long size = TRY(read_link(work, work->place.outside));
  memcpy(target, work->inside, size = size < room ? size : room);
  return size;
}

static long get_directory(struct work *work, char *to, size_t room) {
  size_t size = TRY(working_directory(work)) + 1;
  if (size > room) return -ERANGE;
  memcpy(to, work->inside, size);
  return size;
}

/* Resolve a name that is to be created. */
static long new_entry(struct work *work, int directory, const char *path, struct place *place) {
  TRY(resolve(work, directory, path, NEVER, place));
  if (place->mount->access == WRITE && !place->is_mount_point) return 0;
  return exists(place) ? -EEXIST : -EROFS;
}

/* Resolve a name that is to be removed or replaced. */
static long old_entry(struct work *work, int directory, const char *path, struct place *place) {
  TRY(resolve(work, directory, path, NEVER, place));
  return place->mount->access == WRITE && !place->is_mount_point ? 0 : -EROFS;
}

static long make(struct work *work, long call, int directory, const char *path, long mode, long device) {
  TRY(new_entry(work, directory, path, &work->place));
  return sys(call, HERE, work->place.outside, mode, device);
}

static long make_symlink(struct work *work, const char *target, int directory, const char *path) {
  TRY(new_entry(work, directory, path, &work->place));
  return sys(SYS_symlinkat, target, HERE, work->place.outside);
}

static long make_link(struct work *work, int directory, const char *path, int to, const char *name, int flags) {
  TRY(resolve(work, directory, path, flags & AT_SYMLINK_FOLLOW ? ALWAYS : BEFORE_SLASH, &work->place));
  TRY(new_entry(work, to, name, &work->second));
  if (work->place.mount != work->second.mount && work->place.mount->access != SUPERVISED) return -EXDEV;
  return sys(SYS_linkat, HERE, work->place.outside, HERE, work->second.outside, flags);
}

static long remove_entry(struct work *work, int directory, const char *path, int flags) {
  TRY(old_entry(work, directory, path, &work->place));
  return sys(SYS_unlinkat, HERE, work->place.outside, flags);
}

static long move(struct work *work, int directory, const char *path, int to, const char *name, int flags) {
  long from_error = old_entry(work, directory, path, &work->place);
  if (from_error != -EROFS) TRY(from_error);
  TRY(old_entry(work, to, name, &work->second));
  if (work->place.mount != work->second.mount) return -EXDEV;
  return sys(SYS_renameat2, HERE, work->place.outside, HERE, work->second.outside, flags);
}

static long change_open_file(int file, enum request request, const long *values) {
  char handle[32];
  if (file < 0) return -EBADF;
  if (table->confined) return ask_supervisor(file, request, values[0], values[1], values[2], values[3]);
  write_number(handle, "/proc/self/fd/", file);
  return request == SET_MODE ? sys(SYS_chmod, handle, values[0]) : sys(SYS_utimensat, HERE, handle, values);
}

/* Set a mode or times. Without a path, `directory` is the file itself. */
static long change(struct work *work, int directory, const char *path, int flags, enum request request, long *values) {
  if (!path || is_by_descriptor(path, flags)) return change_open_file(directory, request, values);
  int link_itself = flags & AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : 0;
  long file = TRY(open_file(work, directory, path, O_PATH | O_CLOEXEC | link_itself, 0));
  long result = work->place.mount->access == READ ? -EROFS : change_open_file(file, request, values);
  sys(SYS_close, file);
  return result;
}

static long set_mode(struct work *work, int directory, const char *path, long mode) {
  return change(work, directory, path, 0, SET_MODE, (long[4]){mode});
}

/* `times` holds two pairs of seconds and their fraction, whose unit is that many nanoseconds. */
static long set_times(struct work *work, int directory, const char *path, const long *times, long unit, int flags) {
  long values[4] = {0, UTIME_NOW, 0, UTIME_NOW};
  for (int i = 0; times && i < 4; i++) values[i] = times[i] * (i % 2 ? unit : 1);
  return change(work, directory, path, flags, SET_TIMES, values);
}

/* There is one user, who owns all that a build makes. */
static long set_owner(struct work *work, int directory, const char *path, int uid, int gid, int flags) {
  struct stat status;
  TRY(get_status(work, directory, path, &status, flags));
  return (uid == -1 || uid == USER) && (gid == -1 || gid == USER) ? 0 : -EINVAL;
}

long file_call(struct work *work, long number, const long *a) {
  void *const *p = (void *const *)a; /* the same arguments, as pointers */
  const struct utimbuf *seconds = p[1];
  switch (number) {
  case SYS_open: return open_file(work, HERE, p[0], a[1], a[2]);
  case SYS_openat: return open_file(work, a[0], p[1], a[2], a[3]);
  case SYS_creat: return open_file(work, HERE, p[0], O_CREAT | O_WRONLY | O_TRUNC, a[1]);
  case SYS_truncate: return truncate_file(work, p[0], a[1]);

  case SYS_stat: return get_status(work, HERE, p[0], p[1], 0);
  case SYS_lstat: return get_status(work, HERE, p[0], p[1], AT_SYMLINK_NOFOLLOW);
  case SYS_fstat: return get_status(work, a[0], "", p[1], AT_EMPTY_PATH);
  case SYS_newfstatat: return get_status(work, a[0], p[1], p[2], a[3]);
  case SYS_statx: return get_statx(work, a[0], p[1], a[2], a[3], p[4]);
  case SYS_statfs: return get_file_system(work, p[0], p[1]);
  case SYS_access: return check_access(work, HERE, p[0], a[1]);
  case SYS_faccessat: return check_access(work, a[0], p[1], a[2]);
  case SYS_readlink: return get_link(work, HERE, p[0], p[1], a[2]);
  case SYS_readlinkat: return get_link(work, a[0], p[1], p[2], a[3]);
  case SYS_getcwd: return get_directory(work, p[0], a[1]);
  case SYS_chdir: return TRY(resolve(work, HERE, p[0], ALWAYS, &work->place)), sys(SYS_chdir, work->place.outside);

  case SYS_mkdir: return make(work, SYS_mkdirat, HERE, p[0], a[1], 0);
  case SYS_mkdirat: return make(work, SYS_mkdirat, a[0], p[1], a[2], 0);
  case SYS_mknod: return make(work, SYS_mknodat, HERE, p[0], a[1], a[2]);
  case SYS_mknodat: return make(work, SYS_mknodat, a[0], p[1], a[2], a[3]);
  case SYS_symlink: return make_symlink(work, p[0], HERE, p[1]);
  case SYS_symlinkat: return make_symlink(work, p[0], a[1], p[2]);
  case SYS_link: return make_link(work, HERE, p[0], HERE, p[1], 0);
  case SYS_linkat: return make_link(work, a[0], p[1], a[2], p[3], a[4]);
  case SYS_unlink: return remove_entry(work, HERE, p[0], 0);
  case SYS_rmdir: return remove_entry(work, HERE, p[0], AT_REMOVEDIR);
  case SYS_unlinkat: return remove_entry(work, a[0], p[1], a[2]);
  case SYS_rename: return move(work, HERE, p[0], HERE, p[1], 0);
  case SYS_renameat: return move(work, a[0], p[1], a[2], p[3], 0);
  case SYS_renameat2: return move(work, a[0], p[1], a[2], p[3], a[4]);

  case SYS_chmod: return set_mode(work, HERE, p[0], a[1]);
  case SYS_fchmod: return set_mode(work, a[0], NULL, a[1]);
  case SYS_fchmodat: return set_mode(work, a[0], p[1], a[2]);
  case SYS_utime:
    return set_times(work, HERE, p[0], seconds ? (long[]){seconds->actime, 0, seconds->modtime, 0} : NULL, 1, 0);
  case SYS_utimes: return set_times(work, HERE, p[0], p[1], 1000, 0);
  case SYS_futimesat: return set_times(work, a[0], p[1], p[2], 1000, 0);
  case SYS_utimensat: return set_times(work, a[0], p[1], p[2], 1, a[3]);
  case SYS_chown: return set_owner(work, HERE, p[0], a[1], a[2], 0);
  case SYS_lchown: return set_owner(work, HERE, p[0], a[1], a[2], AT_SYMLINK_NOFOLLOW);
  case SYS_fchown: return set_owner(work, a[0], "", a[1], a[2], AT_EMPTY_PATH);
  case SYS_fchownat: return set_owner(work, a[0], p[1], a[2], a[3], a[4]);
  }
  return -ENOSYS;
}

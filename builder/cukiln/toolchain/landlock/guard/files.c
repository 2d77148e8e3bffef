/* Landlock: only the mounts can be opened, and only the writable ones changed. The sysroot's headers predate it. */
#include "guard.h"

enum { CREATE_RULESET = 444, ADD_RULE, RESTRICT_SELF };
enum {
  EXECUTE = 1 << 0,
  WRITE_FILE = 1 << 1,
  READ_FILE = 1 << 2,
  READ_DIR = 1 << 3,
  MAKE_DEVICES = 1 << 6 | 1 << 11,
  ALL_OF_ABI_2 = (1 << 14) - 1,
  TRUNCATE = 1 << 14, /* from ABI 3. Before it, filter.c stops what would truncate without write access */
};
enum { PATH_BENEATH = 1, SCOPE_SOCKETS_AND_SIGNALS = 3 };

static void allow(int ruleset, const char *path, uint64_t rights) {
  struct stat status;
  struct __attribute__((packed)) {
    uint64_t rights;
    int32_t file;
  } rule = {rights, must(open(path, O_PATH | O_CLOEXEC), path)};
  must(fstat(rule.file, &status), path);
  if (!S_ISDIR(status.st_mode)) rule.rights &= EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE;
  must(syscall(ADD_RULE, ruleset, PATH_BENEATH, &rule, 0), path);
  close(rule.file);
}

void restrict_files(const struct table *table, int abi, const char *mapper, const char *table_path) {
  uint64_t all = ALL_OF_ABI_2 | (abi >= 3 ? TRUNCATE : 0), output = all & (WRITE_FILE | TRUNCATE);
  uint64_t rights[] = {[READ] = READ_FILE | READ_DIR, [WRITE] = all & ~MAKE_DEVICES, [DEVICE] = READ_FILE | output};
  struct {
    uint64_t files, network, scopes;
  } handled = {all, 0, abi >= 6 ? SCOPE_SOCKETS_AND_SIGNALS : 0};
  int ruleset = must(syscall(CREATE_RULESET, &handled, sizeof handled, 0), "Landlock");

  for (const struct mount *mount = table->mounts; mount < table->mounts + table->count; mount++)
    if (mount->access != SUPERVISED) allow(ruleset, text_at(table, mount->outside), rights[mount->access]);
  allow(ruleset, mapper, EXECUTE | READ_FILE);
  allow(ruleset, table_path, READ_FILE);
  struct stat log; /* scripts open it again, as /dev/stdout or /dev/stderr */
  if (!fstat(1, &log) && S_ISREG(log.st_mode)) allow(ruleset, "/proc/self/fd/1", output);
  must(syscall(RESTRICT_SELF, ruleset, 0), "Landlock");
  close(ruleset);
}

/* mapper TABLE PROGRAM NAME ARGV...          load PROGRAM, a path free of links, which was started as NAME
 * mapper TABLE "" DIRECTORY PROGRAM ARGV...  the sandbox's first process: start trapping, and run PROGRAM */
#include "mapper.h"

#include <elf.h>
#include <sys/prctl.h>

#define OWN_WORDS 4 /* an even number, so that the program's stack stays aligned */

const struct table *table;
const char *mapper_path, *table_path, *program_path;

__asm__(".text\n"
        ".globl _start, system_call, return_from_signal\n"
        "_start: mov %rsp, %rdi; call start\n"
        "system_call: mov %rdi, %rax; mov %rsi, %rdi; mov %rdx, %rsi; mov %rcx, %rdx; mov %r8, %r10; mov %r9, %r8\n"
        "  mov 8(%rsp), %r9; syscall; ret\n"
        "return_from_signal: mov $15, %rax; syscall\n");

void *memcpy(void *to, const void *from, size_t size) {
  void *end = to;
  __asm__ volatile("rep movsb" : "+D"(end), "+S"(from), "+c"(size) : : "memory");
  return to;
}

void *memset(void *to, int byte, size_t size) {
  void *end = to;
  __asm__ volatile("rep stosb" : "+D"(end), "+c"(size) : "a"(byte) : "memory");
  return to;
}

/* Only says whether they differ. The buffers may end at their first difference. */
int memcmp(const void *first, const void *second, size_t size) {
  for (size_t i = 0; i < size; i++)
    if (((const char *)first)[i] != ((const char *)second)[i]) return 1;
  return 0;
}

size_t strlen(const char *text) {
  size_t size = 0;
  while (text[size]) size++;
  return size;
}

static long must(long result, const char *what, const char *path) {
  if (result >= 0) return result;
  char number[32];
  memcpy(write_number(number, ": error ", -result), "\n", 2);
  const char *parts[] = {"sandbox: ", what, path, result == -ENOENT ? ": No such file or directory\n" : number};
  for (size_t i = 0; i < COUNT(parts); i++) sys(SYS_write, 2, parts[i], strlen(parts[i]));
  return sys(SYS_exit_group, 127);
}

static void map_table(void) {
  long file = must(sys(SYS_openat, AT_FDCWD, table_path, O_RDONLY), "cannot open ", table_path);
  long address = sys(SYS_mmap, 0, sys(SYS_lseek, file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
  table = (const void *)must(address, "cannot read ", table_path);
  sys(SYS_close, file);
}

static void run_first_program(struct work *work, long argc, char **argv, char **environment) {
  char *room[argc + ADDED_WORDS];
  must(start_trapping(), "cannot filter system calls", "");
  must(file_call(work, SYS_chdir, (long[6]){(long)argv[3]}), "cannot enter ", argv[3]);
  if (!argv[4]) sys(SYS_exit_group, 0); /* a trial of the sandbox itself */
  must(execute(work, room, AT_FDCWD, argv[4], argv + 5, environment), "cannot run ", argv[4]);
}

/* The kernel has described the mapper to the new process. Describe the program instead. */
static void describe(char **environment, const struct loaded *program, uintptr_t linker, const char *name) {
  while (*environment++) {}
  for (Elf64_auxv_t *fact = (void *)environment; fact->a_type; fact++) {
    uint64_t *value = &fact->a_un.a_val;
    switch (fact->a_type) {
    case AT_PHDR: *value = program->headers; break;
    case AT_PHNUM: *value = program->header_count; break;
    case AT_ENTRY: *value = program->entry; break;
    case AT_BASE: *value = linker; break;
    case AT_EXECFN: *value = (uintptr_t)name; break;
    case AT_UID: case AT_EUID: case AT_GID: case AT_EGID: *value = USER; break;
    }
  }
  const char *base_name = name + strlen(name);
  while (base_name > name && base_name[-1] != '/') base_name--;
  sys(SYS_prctl, PR_SET_NAME, base_name);
}

void start(long *stack) {
  long argc = stack[0];
  char **argv = (char **)stack + 1, **environment = argv + argc + 1;
  struct work work;
  mapper_path = argv[0], table_path = argv[1], program_path = argv[2];
  map_table();
  handle_traps();
  if (!*program_path) run_first_program(&work, argc, argv, environment);

  struct loaded program, linker = {0};
  char *linker_path = work.second.outside;
  *linker_path = 0;
  must(load(&work, program_path, &program, linker_path), "cannot load ", program_path);
  if (*linker_path) must(load(&work, linker_path, &linker, NULL), "cannot load ", linker_path);
  describe(environment, &program, linker.base, argv[3]);
  stack[OWN_WORDS] = argc - OWN_WORDS;
  uintptr_t entry = *linker_path ? linker.entry : program.entry;
  __asm__ volatile("mov %0, %%rsp; jmp *%1" : : "r"(stack + OWN_WORDS), "r"(entry), "d"(0) : "memory");
}

/* Starting programs. The kernel would look for their interpreters on the host, so it only ever runs the mapper. */
#include "mapper.h"

#include <elf.h>

#define PAGE 4096ul
#define LINE 256 /* of a script's first line, as in Linux */
#define MAX_SCRIPTS 4
#define MAX_HEADERS 32

static bool is_blank(char one) { return one == ' ' || one == '\t'; }

static bool is_program(const Elf64_Ehdr *header) {
  return !memcmp(header->e_ident, ELFMAG, SELFMAG) && header->e_ident[EI_CLASS] == ELFCLASS64 &&
         header->e_machine == EM_X86_64 && (header->e_type == ET_EXEC || header->e_type == ET_DYN) &&
         header->e_phnum <= MAX_HEADERS;
}

/* Read the start of a file that may be run, and end it with a zero. */
static long read_head(const char *outside, char *head) {
  struct stat status;
  TRY(sys(SYS_newfstatat, AT_FDCWD, outside, &status, 0));
  if (!S_ISREG(status.st_mode)) return -EACCES;
  TRY(sys(SYS_faccessat, AT_FDCWD, outside, X_OK));
  long file = TRY(sys(SYS_openat, AT_FDCWD, outside, O_RDONLY | O_CLOEXEC));
  long size = sys(SYS_read, file, memset(head, 0, LINE), LINE - 1);
  sys(SYS_close, file);
  return size;
}

/* Split `#!interpreter argument` in place. The argument is "" if there is none. */
static char *split_first_line(char *line, char **argument) {
  char *end = line += 2;
  while (*end && *end != '\n') end++;
  while (is_blank(end[-1])) end--;
  *end = 0;
  while (is_blank(*line)) line++;
  for (end = line; *end && !is_blank(*end); end++) {}
  while (is_blank(*end)) *end++ = 0;
  *argument = end;
  return line;
}

/* `room` has space for ADDED_WORDS and `argv`. */
long execute(struct work *work, char **room, int directory, const char *path, char **argv, char **environment) {
  char **words = room + ADDED_WORDS - 2, *head = work->second.outside, *name = (char *)path;
  size_t count = 0;
  for (; argv && argv[count]; count++) words[count] = argv[count];
  if (!count) words[count++] = "";
  words[count] = NULL;

  for (int scripts = 0;; scripts++, head += LINE) {
    TRY(resolve(work, directory, path, ALWAYS, &work->place));
    TRY(read_head(work->place.outside, head));
    if (is_program((const Elf64_Ehdr *)head)) break;
    if (memcmp(head, "#!", 2)) return -ENOEXEC;
    if (scripts == MAX_SCRIPTS) return -ELOOP;
    char *argument, *interpreter = split_first_line(head, &argument);
    if (!*interpreter) return -ENOEXEC;
    *words = (char *)path;
    if (*argument) *--words = argument;
    path = *--words = interpreter;
    directory = AT_FDCWD;
  }
  words -= 4; /* see start.c */
  memcpy(words, (const char *[]){mapper_path, table_path, work->inside, name}, 4 * sizeof *words);
  return sys(SYS_execve, mapper_path, words, environment);
}

static long map_segment(int file, uintptr_t base, const Elf64_Phdr *part) {
  uintptr_t start = base + part->p_vaddr, lead = start % PAGE, data_end = start + part->p_filesz;
  uintptr_t zeros = part->p_filesz ? (data_end + PAGE - 1) & -PAGE : start - lead, end = start + part->p_memsz;
  int rights = (part->p_flags & PF_R ? PROT_READ : 0) | (part->p_flags & PF_W ? PROT_WRITE : 0) |
               (part->p_flags & PF_X ? PROT_EXEC : 0);
  if (start < (uintptr_t)_end && end > (uintptr_t)__executable_start) return -ENOMEM;
  if (part->p_filesz) {
    long offset = part->p_offset - lead;
    TRY(sys(SYS_mmap, start - lead, lead + part->p_filesz, rights, MAP_PRIVATE | MAP_FIXED, file, offset));
    if (end > data_end && rights & PROT_WRITE) memset((void *)data_end, 0, zeros - data_end);
  }
  return end > zeros ? sys(SYS_mmap, zeros, end - zeros, rights, MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1, 0) : 0;
}

/* Map an ELF file, as the kernel would. `interpreter` gets the path of its dynamic linker, if it names one. */
long load(struct work *work, const char *path, struct loaded *loaded, char *interpreter) {
  Elf64_Ehdr header;
  Elf64_Phdr parts[MAX_HEADERS], *part;
  TRY(resolve(work, AT_FDCWD, path, ALWAYS, &work->place));
  long file = TRY(sys(SYS_openat, AT_FDCWD, work->place.outside, O_RDONLY | O_CLOEXEC));
  if (sys(SYS_read, file, &header, sizeof header) != sizeof header || !is_program(&header)) return -ENOEXEC;
  long size = header.e_phnum * sizeof *parts;
  if (sys(SYS_pread64, file, parts, size, header.e_phoff) != size) return -ENOEXEC;

  uintptr_t low = UINTPTR_MAX, high = 0, base = 0, alignment = PAGE;
  for (part = parts; part < parts + header.e_phnum; part++) {
    if (part->p_type != PT_LOAD) continue;
    if (part->p_vaddr < low) low = part->p_vaddr & -PAGE;
    if (part->p_vaddr + part->p_memsz > high) high = part->p_vaddr + part->p_memsz;
    if (part->p_align > alignment) alignment = part->p_align;
  }
  if (header.e_type == ET_DYN) {
    base = TRY(sys(SYS_mmap, 0, high - low + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    base = (base - low + alignment - 1) & -alignment;
  }
  *loaded = (struct loaded){base, base + header.e_entry, 0, header.e_phnum};
  for (part = parts; part < parts + header.e_phnum; part++) {
    if (part->p_type == PT_INTERP && interpreter && part->p_filesz < PATH_MAX)
      interpreter[TRY(sys(SYS_pread64, file, interpreter, part->p_filesz, part->p_offset))] = 0;
    if (part->p_type == PT_GNU_STACK && part->p_flags & PF_X)
      sys(SYS_mprotect, (uintptr_t)(work + 1) & -PAGE, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN);
    if (part->p_type != PT_LOAD) continue;
    TRY(map_segment(file, base, part));
    if (header.e_phoff - part->p_offset < part->p_filesz)
      loaded->headers = base + part->p_vaddr + header.e_phoff - part->p_offset;
  }
  return sys(SYS_close, file);
}

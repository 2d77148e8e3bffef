/* seccomp turns the listed system calls into SIGSYS, unless the mapper itself makes them. The handler makes each in
 * the program's place. No other process is involved, so this costs microseconds. */
#include "mapper.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/utsname.h>
#include <ucontext.h>

#define CLOSE_RANGE 436
#define SA_RESTORER 0x04000000
#define SIGNAL_BIT(signal) (1ul << ((signal) - 1))

static const uint16_t trapped[] = {
    /* files.c */
    SYS_open, SYS_openat, SYS_creat, SYS_truncate, SYS_stat, SYS_lstat, SYS_fstat, SYS_newfstatat, SYS_statx,
    SYS_statfs, SYS_access, SYS_faccessat, SYS_readlink, SYS_readlinkat, SYS_getcwd, SYS_chdir, SYS_mkdir, SYS_mkdirat,
    SYS_mknod, SYS_mknodat, SYS_symlink, SYS_symlinkat, SYS_link, SYS_linkat, SYS_unlink, SYS_rmdir, SYS_unlinkat,
    SYS_rename, SYS_renameat, SYS_renameat2, SYS_chmod, SYS_fchmod, SYS_fchmodat, SYS_utime, SYS_utimes, SYS_futimesat,
    SYS_utimensat, SYS_chown, SYS_lchown, SYS_fchown, SYS_fchownat,
    /* sockets.c, programs.c */
    SYS_bind, SYS_connect, SYS_getsockname, SYS_execve,
    /* The user and the host's name */
    SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getresuid, SYS_getresgid, SYS_getgroups, SYS_setuid,
    SYS_setgid, SYS_setreuid, SYS_setregid, SYS_setresuid, SYS_setresgid, SYS_uname,
    /* Signals */
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigsuspend, SYS_kill, SYS_tkill, SYS_tgkill,
    /* These take paths too, but programs manage without them. */
    SYS_execveat, SYS_inotify_add_watch, SYS_name_to_handle_at,
};

/* These are trapped only if the given argument points to a signal mask. */
static const struct {
  uint16_t call, argument;
} masking[] = {{SYS_ppoll, 3}, {SYS_epoll_pwait, 4}, {SYS_pselect6, 5}};

struct kernel_sigaction {
  void *handler;
  unsigned long flags;
  void (*restorer)(void);
  unsigned long mask;
};
void return_from_signal(void);

/* The kernel kills a process that is trapped while it blocks SIGSYS, so every mask is passed on without it. */
static long unblocked(long mask, unsigned long *copy) {
  if (!mask) return 0;
  *copy = *(unsigned long *)mask & ~SIGNAL_BIT(SIGSYS);
  return (long)copy;
}

static long set_action(int signal, const struct kernel_sigaction *action, struct kernel_sigaction *old) {
  struct kernel_sigaction copy;
  if (signal == SIGSYS) return old ? memset(old, 0, sizeof *old), 0 : 0;
  if (action) copy = *action, copy.mask &= ~SIGNAL_BIT(SIGSYS);
  return sys(SYS_rt_sigaction, signal, action ? &copy : NULL, old, 8);
}

/* `mask` is the one that the kernel restores when the handler returns. */
static long set_mask(unsigned long *mask, int how, long wanted, unsigned long *old) {
  unsigned long before = *mask, set;
  if (unblocked(wanted, &set)) {
    if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) return -EINVAL;
    *mask = how == SIG_BLOCK ? before | set : how == SIG_UNBLOCK ? before & ~set : set;
  }
  if (old) *old = before;
  return 0;
}

static long set_ids(const long *ids, int count) {
  while (count--)
    if ((int)ids[count] != -1 && (int)ids[count] != USER) return -EINVAL;
  return 0;
}

/* The calls that take a path need more memory than a small signal stack has, such as Rust's or Go's. */
static long path_call(long number, const long *a, bool is_on_signal_stack) {
  char **argv = number == SYS_execve ? (char **)a[1] : NULL;
  size_t words = 0;
  while (argv && argv[words]) words++;
  size_t size = sizeof(struct work) + (words + ADDED_WORDS) * sizeof *argv;
  struct work *work = is_on_signal_stack
                          ? (void *)TRY(sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1))
                          : __builtin_alloca(size);
  long result;
  if (number == SYS_execve) result = execute(work, (char **)(work + 1), AT_FDCWD, (char *)a[0], argv, (char **)a[2]);
  else if ((result = socket_call(work, number, a)) == -ENOSYS) result = file_call(work, number, a);
  if (is_on_signal_stack) sys(SYS_munmap, work, size);
  return result;
}

static long carry_out(long number, const long *a, ucontext_t *context) {
  unsigned long mask;
  long result;
  switch (number) {
  case SYS_getuid: case SYS_geteuid: case SYS_getgid: case SYS_getegid: return USER;
  case SYS_getresuid: case SYS_getresgid: return *(int *)a[0] = *(int *)a[1] = *(int *)a[2] = USER, 0;
  case SYS_getgroups: return 0;
  case SYS_setuid: case SYS_setgid: return set_ids(a, 1);
  case SYS_setreuid: case SYS_setregid: return set_ids(a, 2);
  case SYS_setresuid: case SYS_setresgid: return set_ids(a, 3);
  case SYS_uname:
    TRY(sys(SYS_uname, a[0]));
    return memcpy(((struct utsname *)a[0])->nodename, "cukiln", sizeof "cukiln"), 0;

  case SYS_rt_sigaction: return set_action(a[0], (void *)a[1], (void *)a[2]);
  case SYS_rt_sigprocmask: return set_mask((unsigned long *)&context->uc_sigmask, a[0], a[1], (void *)a[2]);
  case SYS_rt_sigsuspend: return sys(number, unblocked(a[0], &mask), a[1]);
  case SYS_ppoll: return sys(number, a[0], a[1], a[2], unblocked(a[3], &mask), a[4]);
  case SYS_epoll_pwait: return sys(number, a[0], a[1], a[2], a[3], unblocked(a[4], &mask), a[5]);
  case SYS_pselect6: return sys(number, a[0], a[1], a[2], a[3], a[4], ((long[]){unblocked(*(long *)a[5], &mask), 8}));
  case SYS_kill: case SYS_tkill: case SYS_tgkill: /* the wait for the supervisor's check may be interrupted */
    while ((result = sys(number, a[0], a[1], a[2])) == -EINTR) {}
    return result;
  }
  return path_call(number, a, context->uc_stack.ss_size);
}

static void on_trap(int signal, siginfo_t *trap, ucontext_t *context) {
  greg_t *r = context->uc_mcontext.gregs;
  if (trap->si_code <= 0) sys(SYS_exit_group, 128 + signal); /* it was sent by a process */
  const long arguments[] = {r[REG_RDI], r[REG_RSI], r[REG_RDX], r[REG_R10], r[REG_R8], r[REG_R9]};
  r[REG_RAX] = carry_out(trap->si_syscall, arguments, context);
}

void handle_traps(void) {
  struct kernel_sigaction action = {on_trap, SA_SIGINFO | SA_NODEFER | SA_ONSTACK | SA_RESTORER, return_from_signal, 0};
  sys(SYS_rt_sigaction, SIGSYS, &action, NULL, 8);
}

#define LOAD(field, plus) \
  (struct sock_filter) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field) + (plus))
#define JUMP(test, value, if_true, if_false) (struct sock_filter) BPF_JUMP(BPF_JMP | (test), value, if_true, if_false)
#define GIVE(verdict) (struct sock_filter) BPF_STMT(BPF_RET, verdict)

/* Install the filter, which every later process inherits. Jumps count the instructions to skip. */
long start_trapping(void) {
  enum { ORIGIN_CHECK = 7 + COUNT(trapped) + 5 * COUNT(masking) + 1, ALLOWED = ORIGIN_CHECK + 6 };
  struct sock_filter program[ALLOWED + 1];
  int at = 0;
#define ADD(instruction) (program[at] = instruction, at++)
#define TO(label) ((label) - at - 1)
  ADD(LOAD(nr, 0));
  ADD(JUMP(BPF_JEQ, CLOSE_RANGE, TO(ALLOWED), 0));
  ADD(JUMP(BPF_JGT, SYS_rseq, 0, 1)); /* newer calls: libraries fall back on the older ones */
  ADD(GIVE(SECCOMP_RET_ERRNO | ENOSYS));
  ADD(JUMP(BPF_JGE, SYS_setxattr, 0, 2)); /* extended attributes, as on a file system without them */
  ADD(JUMP(BPF_JGT, SYS_fremovexattr, 1, 0));
  ADD(GIVE(SECCOMP_RET_ERRNO | ENOTSUP));
  for (size_t i = 0; i < COUNT(trapped); i++) ADD(JUMP(BPF_JEQ, trapped[i], TO(ORIGIN_CHECK), 0));
  for (size_t i = 0; i < COUNT(masking); i++) {
    ADD(JUMP(BPF_JEQ, masking[i].call, 0, 4));
    ADD(LOAD(args, 8 * masking[i].argument));
    ADD(JUMP(BPF_JEQ, 0, 0, TO(ORIGIN_CHECK)));
    ADD(LOAD(args, 8 * masking[i].argument + 4));
    ADD(JUMP(BPF_JEQ, 0, TO(ALLOWED), TO(ORIGIN_CHECK)));
  }
  ADD(GIVE(SECCOMP_RET_ALLOW));
  ADD(LOAD(instruction_pointer, 4)); /* ORIGIN_CHECK */
  ADD(JUMP(BPF_JEQ, 0, 0, 3));
  ADD(LOAD(instruction_pointer, 0));
  ADD(JUMP(BPF_JGE, (uintptr_t)__executable_start, 0, 1));
  ADD(JUMP(BPF_JGE, (uintptr_t)_end, 0, 1));
  ADD(GIVE(SECCOMP_RET_TRAP));
  ADD(GIVE(SECCOMP_RET_ALLOW)); /* ALLOWED */
  struct sock_fprog filter = {at, program};
  return sys(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter);
}

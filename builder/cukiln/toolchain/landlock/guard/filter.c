/* seccomp closes what Landlock leaves open: networks, other processes, keyrings, System V IPC, and files' attributes.
 * A system call that is not listed here does not exist for the build. */
#include "guard.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define ALLOW SECCOMP_RET_ALLOW
#define ASK_SUPERVISOR 0x7fc00000 /* SECCOMP_RET_USER_NOTIF */
#define FAIL(error) (SECCOMP_RET_ERRNO | (error))
#define NEW_LISTENER 8
#define CLOSE_RANGE 436

static const uint16_t allowed[] = {
    /* By path. Landlock decides, or else they only show that a file exists, its attributes and a link's target. */
    SYS_execve, SYS_mkdirat, SYS_mknodat, SYS_unlinkat, SYS_renameat2, SYS_linkat, SYS_symlinkat, SYS_newfstatat,
    SYS_statx, SYS_statfs, SYS_faccessat, SYS_readlink, SYS_chdir, SYS_getcwd,
    /* On open files */
    SYS_read, SYS_write, SYS_close, CLOSE_RANGE, SYS_fstat, SYS_fstatfs, SYS_lseek, SYS_pread64, SYS_pwrite64,
    SYS_readv, SYS_writev, SYS_preadv, SYS_pwritev, SYS_preadv2, SYS_pwritev2, SYS_getdents, SYS_getdents64,
    SYS_fchdir, SYS_dup, SYS_dup2, SYS_dup3, SYS_pipe, SYS_pipe2, SYS_flock, SYS_fsync, SYS_fdatasync, SYS_sync,
    SYS_syncfs, SYS_sync_file_range, SYS_ftruncate, SYS_fallocate, SYS_fadvise64, SYS_readahead, SYS_sendfile,
    SYS_splice, SYS_tee, SYS_copy_file_range, SYS_umask, SYS_memfd_create,
    /* Waiting */
    SYS_poll, SYS_ppoll, SYS_select, SYS_pselect6, SYS_epoll_create, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_wait,
    SYS_epoll_pwait, SYS_eventfd, SYS_eventfd2, SYS_signalfd, SYS_signalfd4, SYS_futex, SYS_pause, SYS_wait4,
    SYS_waitid, SYS_restart_syscall,
    /* Unix stream sockets, which only the supervisor can bind or connect */
    SYS_listen, SYS_accept, SYS_accept4, SYS_sendto, SYS_recvfrom, SYS_sendmsg, SYS_recvmsg, SYS_shutdown,
    SYS_getsockname, SYS_getpeername, SYS_getsockopt, SYS_setsockopt,
    /* Memory */
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync, SYS_mincore, SYS_mlock,
    SYS_munlock, SYS_membarrier, SYS_get_mempolicy, SYS_set_mempolicy, SYS_mbind,
    /* The process itself */
    SYS_clone, SYS_fork, SYS_vfork, SYS_exit, SYS_exit_group, SYS_arch_prctl, SYS_prctl, SYS_personality,
    SYS_set_tid_address, SYS_set_robust_list, SYS_rseq, SYS_getpid, SYS_gettid, SYS_getppid, SYS_getpgrp, SYS_getpgid,
    SYS_setpgid, SYS_getsid, SYS_setsid, SYS_capget, SYS_getrlimit, SYS_setrlimit, SYS_getrusage, SYS_times,
    SYS_getpriority, SYS_sched_yield, SYS_sched_getaffinity, SYS_sched_getparam, SYS_sched_getscheduler,
    SYS_sched_get_priority_min, SYS_sched_get_priority_max, SYS_getcpu, SYS_uname, SYS_sysinfo, SYS_getrandom,
    /* Signals and time */
    SYS_rt_sigaction, SYS_rt_sigreturn, SYS_rt_sigpending, SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_sigaltstack,
    SYS_time, SYS_gettimeofday, SYS_clock_gettime, SYS_clock_getres, SYS_nanosleep, SYS_clock_nanosleep, SYS_alarm,
    SYS_getitimer, SYS_setitimer, SYS_timer_create, SYS_timer_settime, SYS_timer_gettime, SYS_timer_getoverrun,
    SYS_timer_delete, SYS_timerfd_create, SYS_timerfd_settime, SYS_timerfd_gettime,
};

/* Their first argument names a process, and is 0 for the caller or its group. */
static const uint16_t on_a_process[] = {
    SYS_kill,      SYS_tkill,             SYS_tgkill,         SYS_rt_sigqueueinfo,    SYS_rt_tgsigqueueinfo,
    SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setparam, SYS_sched_setscheduler,
};

static const uint32_t ioctls[] = {
    FIOCLEX, FIONCLEX, FIONBIO, FIONREAD, TCGETS, TCSETS, TCSETSW, TCSETSF, TCFLSH, TCSBRK, TCXONC, TIOCGWINSZ,
    TIOCSWINSZ, TIOCGPGRP, TIOCSPGRP, TIOCGSID, TIOCSCTTY, TIOCNOTTY, TIOCGPTN, TIOCSPTLCK,
    0x802c542a, 0x402c542b, 0x402c542c, 0x402c542d, /* TCGETS2 and the three TCSETS2 */
};

static struct sock_filter program[1024], *end = program;

static void emit(uint16_t code, uint32_t value, uint8_t skip_if_true, uint8_t skip_if_false) {
  *end++ = (struct sock_filter){code, skip_if_true, skip_if_false, value};
}
static void give(uint32_t verdict) { emit(BPF_RET, verdict, 0, 0); }
static void load(size_t offset) { emit(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0); }
static void load_argument(int index) { load(offsetof(struct seccomp_data, args) + 8 * index); } /* as an int */
static void keep_bits(uint32_t mask) { emit(BPF_ALU | BPF_AND, mask, 0, 0); }
static void give_if(uint32_t value, uint32_t verdict) { emit(BPF_JMP | BPF_JEQ, value, 0, 1), give(verdict); }
static void give_unless(uint32_t value, uint32_t verdict) { emit(BPF_JMP | BPF_JEQ, value, 1, 0), give(verdict); }

/* The rules between these two apply to one system call. */
static struct sock_filter *rules_start;
static void begin(uint32_t call) { emit(BPF_JMP | BPF_JEQ, call, 0, 0), rules_start = end; }
static void otherwise(uint32_t verdict) { give(verdict), rules_start[-1].jf = end - rules_start; }

int restrict_system_calls(void) {
  load(offsetof(struct seccomp_data, arch));
  give_unless(AUDIT_ARCH_X86_64, FAIL(ENOSYS));
  load(offsetof(struct seccomp_data, nr));

  begin(SYS_openat); /* O_TRUNC works without write access, which is all that Landlock's ABI 2 checks */
  load_argument(2), keep_bits(O_TRUNC | O_ACCMODE);
  give_if(O_TRUNC | O_RDONLY, FAIL(EACCES)), give_if(O_TRUNC | O_ACCMODE, FAIL(EACCES));
  otherwise(ALLOW);

  for (size_t i = 0; i < COUNT(allowed); i++) give_if(allowed[i], ALLOW);
  give_if(SYS_fchmod, ASK_SUPERVISOR);

  for (size_t i = 0; i < COUNT(on_a_process); i++) {
    begin(on_a_process[i]);
    load_argument(0), give_if(0, ALLOW);
    otherwise(ASK_SUPERVISOR);
  }

  begin(SYS_setpriority);
  load_argument(0), give_unless(PRIO_PROCESS, FAIL(EPERM));
  load_argument(1), give_if(0, ALLOW);
  otherwise(FAIL(EPERM));

  for (int pair = 0; pair < 2; pair++) {
    begin(pair ? SYS_socketpair : SYS_socket); /* a datagram socket could send to any address without connecting */
    load_argument(0), give_unless(AF_UNIX, FAIL(ENETUNREACH));
    load_argument(1), keep_bits(~(SOCK_CLOEXEC | SOCK_NONBLOCK));
    give_if(SOCK_STREAM, ALLOW), give_if(SOCK_SEQPACKET, ALLOW);
    otherwise(FAIL(ESOCKTNOSUPPORT));
  }

  begin(SYS_fcntl); /* a file's owner gets signals */
  load_argument(1), give_if(F_SETOWN, FAIL(EPERM)), give_if(F_SETOWN_EX, FAIL(EPERM));
  otherwise(ALLOW);

  begin(SYS_ioctl);
  load_argument(1);
  for (size_t i = 0; i < COUNT(ioctls); i++) give_if(ioctls[i], ALLOW);
  otherwise(FAIL(ENOTTY));

  begin(SYS_seccomp); /* the mapper adds a filter, but nothing may answer in the supervisor's place */
  load_argument(1), keep_bits(NEW_LISTENER), give_if(0, ALLOW);
  otherwise(FAIL(EPERM));

  give(FAIL(ENOSYS));
  struct sock_fprog filter = {end - program, program};
  long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter);
  return must(listener, "seccomp cannot notify a supervisor");
}

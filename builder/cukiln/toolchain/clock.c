/* Preloaded to put the date AHEAD seconds on. Reading the clock must not allocate: cicc's allocator reads it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
  if (syscall(SYS_clock_gettime, clock, now)) return -1;
  if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) now->tv_sec += AHEAD;
  return 0;
}

int gettimeofday(struct timeval *now, void *zone) {
  if (syscall(SYS_gettimeofday, now, zone)) return -1;
  if (now) now->tv_sec += AHEAD;
  return 0;
}

time_t time(time_t *copy) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return copy ? (*copy = now.tv_sec) : now.tv_sec;
}

/* A deadline taken from the shifted clock is moved back, or the wait would never end. */
static struct timespec unshifted(struct timespec deadline) {
  if (deadline.tv_sec > time(NULL) - AHEAD / 2) deadline.tv_sec -= AHEAD;
  return deadline;
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline) {
  __typeof__(&pthread_cond_timedwait) next = dlvsym(RTLD_NEXT, "pthread_cond_timedwait", "GLIBC_2.3.2");
  const struct timespec real = unshifted(*deadline);
  return next(condition, mutex, &real);
}

int sem_timedwait(sem_t *semaphore, const struct timespec *deadline) {
  __typeof__(&sem_timedwait) next = dlsym(RTLD_NEXT, "sem_timedwait");
  const struct timespec real = unshifted(*deadline);
  return next(semaphore, &real);
}

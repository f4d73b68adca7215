/* Preloaded into a worker: its main thread gets the CPU 30 ms late after a timed wait, as on a busy machine.
 * That widens the race between a consumer's batch and a rebalance from microseconds to milliseconds. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <threads.h>
#include <unistd.h>

static void oversleep(pthread_mutex_t *mutex) {
    if (gettid() == getpid()) {
        pthread_mutex_unlock(mutex);
        usleep(30000);
        pthread_mutex_lock(mutex);
    }
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *until) {
    static __typeof__(pthread_cond_timedwait) *wait;
    if (!wait) wait = dlsym(RTLD_NEXT, "pthread_cond_timedwait");
    int result = wait(condition, mutex, until);
    if (result == ETIMEDOUT) oversleep(mutex);
    return result;
}

int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *until) {
    static __typeof__(cnd_timedwait) *wait;
    if (!wait) wait = dlsym(RTLD_NEXT, "cnd_timedwait");
    int result = wait(condition, mutex, until);
    if (result == thrd_timedout) oversleep((pthread_mutex_t *)mutex);
    return result;
}

#include "src/base/thread.h"

#include "src/base/clock.h"

#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

shoal_status thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                          shoal_error *error)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code != 0)
        return error_system(error, code, "start the %s thread", name);
    pthread_setname_np(*thread, name);
    return SHOAL_OK;
}

bool thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_us)
{
    struct timespec deadline = {deadline_us / US_PER_S, deadline_us % US_PER_S * 1000};
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &deadline) != ETIMEDOUT;
}

void threads_wake_gently(bool gently)
{
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        return;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        /* Any other policy is an operator's choice. */
        if (thread > 0 && sched_getscheduler(thread) == (gently ? SCHED_OTHER : SCHED_BATCH))
            sched_setscheduler(thread, gently ? SCHED_BATCH : SCHED_OTHER,
                               &(struct sched_param){0});
    }
    closedir(threads);
}

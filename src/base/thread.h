/* Plain threads, for code that cannot use czmq. */
#pragma once

#include "src/base/error.h"

#include <pthread.h>

/* Starts a thread with every signal blocked, so that signals stay with the program's own threads.
 * `name`, of up to 15 bytes, is what a debugger shows. */
shoal_status thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                          shoal_error *error);

/* pthread_cond_wait() until a time on clock_now_us(). False if that time came first. */
bool thread_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_us);

/* Whether this process's threads, when woken, wait for their turn on a core (SCHED_BATCH) rather
 * than interrupt what runs there. For programs: libshoal leaves scheduling to its caller. */
void threads_wake_gently(bool gently);

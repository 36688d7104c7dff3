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

/* Has this thread, and those that it starts from now on, wait for their turn on a core when they
 * are woken. Otherwise each would interrupt the thread that is handing it work, at the first item,
 * and no batch would ever form. For programs: libshoal leaves scheduling to its caller. */
void thread_wake_gently(void);

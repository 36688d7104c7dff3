/*
 * A progress bar on standard error, if that is a terminal and the work outlasts half a second.
 *
 * A thread of its own draws it, so it keeps moving while the command waits for the cluster. Any
 * thread may count; the rest belongs to the main thread.
 */
#pragma once

#include "src/base/text.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    _Atomic int64_t files;
    _Atomic int64_t bytes;
} progress_count;

typedef struct {
    bool is_shown;
    progress_count done;
    progress_count expected;
    atomic_bool knows_total;      /* set it once `expected` is complete */
    _Atomic int64_t stream_bytes; /* so far, of the one large file that is under way */

    /* Private. */
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t ended;
    bool is_ending;
    const char *activity;
    int64_t started_us;
    atomic_bool is_drawn;
} progress;

void progress_start(progress *self);

/* Erases the bar for good. */
void progress_stop(progress *self);

/* Counts from zero again. `activity`, such as "Comparing", leads the line, and may be NULL. */
void progress_restart(progress *self, const char *activity);

static inline void progress_add(progress_count *count, int64_t files, int64_t size_bytes)
{
    count->files += files;
    count->bytes += size_bytes;
}

/* Between these the bar is off the screen, so that a message can be written. */
void progress_hide(progress *self);
void progress_show(progress *self);

/* For a process that is about to end. Safe in a signal handler. */
void progress_erase(progress *self);

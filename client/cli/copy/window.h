/*
 * Requests in flight, bounded in number and in bytes, that finish in the order they were added.
 *
 * The library's thread only notes each outcome. Everything that touches the local disk runs on the
 * thread that adds jobs, and so never holds up the network.
 */
#pragma once

#include "src/base/error.h"

#include <pthread.h>
#include <sys/queue.h>

enum {
    WINDOW_JOBS = 1024,
    WINDOW_BYTES = 32 << 20,
    WINDOW_FILE_BYTES = 4 << 20, /* a larger file is streamed instead */
};

typedef struct window window;
typedef struct job job;

/* Lives inside its owner, and starts as zero. */
struct job {
    /* Set by the caller. `finish` may free the job, and may add jobs to other windows. */
    size_t size_bytes;
    void (*finish)(job *self);
    void (*inspect)(job *self, const shoal_result *success); /* optional; on the library's thread */

    shoal_error outcome; /* for `finish` to read */

    /* Private. */
    window *owner;
    shoal_id id;
    bool done;
    STAILQ_ENTRY(job) link;
};

struct window {
    shoal *client;
    STAILQ_HEAD(, job) jobs;
    size_t count;
    size_t size_bytes;
    bool cancelled;

    pthread_mutex_t lock; /* for `awaited` and each job's `done` */
    pthread_cond_t changed;
    const job *awaited;
};

void window_init(window *self, shoal *client);
void window_free(window *self); /* of one that is empty */

/* Finishes older jobs until there is room, and submits `request`. With a NULL `request` the job
 * only waits its turn. */
void window_add(window *self, job *work, const shoal_request *request);

/* Asks every request to end early, and sends no more. Each job still finishes. */
void window_cancel(window *self);

/* Finishes every job. */
void window_drain(window *self);

/*
 * Where callers' threads meet the client's: it accepts jobs while there is room, hands back their
 * results, and lets callers wait. Any thread may call it.
 */
#pragma once

#include "client/lib/job.h"

#include <pthread.h>

typedef struct desk_flush desk_flush;

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t room_freed;
    pthread_cond_t settled; /* what a flush or a close waits for may have happened */
    size_t sleepers;
    bool closing;

    size_t max_requests;
    size_t max_bytes;
    size_t requests;
    size_t bytes;

    shoal_id last_id;
    size_t unfinished; /* accepted, and their callbacks have not returned */
    LIST_HEAD(, desk_flush) flushes;
    size_t failures; /* of jobs without a callback, since the last flush */
    shoal_error first_failure;

    int descriptor; /* -1 unless the caller runs callbacks */
    struct job_list ready;
    size_t ready_count;
} desk;

shoal_status desk_init(desk *self, const shoal_settings *limits, shoal_error *error);
void desk_free(desk *self);

/* Gives the job its ID and its room. A blocking job waits for room, until its timeout. */
shoal_status desk_accept(desk *self, job *accepted, shoal_error *error);

/* Takes a finished job, from the client's thread. */
void desk_deliver(desk *self, job *finished);

/* Refuses new jobs, and waits up to `wait_ms` for the rest. */
void desk_close(desk *self, uint32_t wait_ms);

/* Waits for every job and every waiting thread to leave, and reports as shoal_flush() does. */
shoal_status desk_drain(desk *self, shoal_error *error);

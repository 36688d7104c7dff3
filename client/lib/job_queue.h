/*
 * Where callers' threads meet the client's: it accepts jobs while there is room, hands back their
 * results, and lets callers wait. Any thread may call it.
 */
#pragma once

#include "client/lib/job.h"

#include <pthread.h>

typedef struct job_queue_flush job_queue_flush;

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
    LIST_HEAD(, job_queue_flush) flushes;
    size_t failures; /* of jobs without a callback, since the last flush */
    shoal_error first_failure;

    int descriptor; /* -1 unless the caller runs callbacks */
    struct job_list ready;
    size_t ready_count;
} job_queue;

shoal_status job_queue_init(job_queue *self, const shoal_settings *limits, shoal_error *error);
void job_queue_free(job_queue *self);

/* Gives the job its ID and its room. A blocking job waits for room, until its timeout. */
shoal_status job_queue_accept(job_queue *self, job *accepted, shoal_error *error);

/* Takes a finished job, from the client's thread. */
void job_queue_deliver(job_queue *self, job *finished);

/* Refuses new jobs, and waits up to `wait_ms` for the rest. */
void job_queue_close(job_queue *self, uint32_t wait_ms);

/* Waits for every job and every waiting thread to leave, and reports as shoal_flush() does. */
shoal_status job_queue_drain(job_queue *self, shoal_error *error);

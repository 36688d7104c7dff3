/*
 * The one thread that changes the store. It applies every waiting job to one batch, each seeing
 * those before it, makes the batch durable with one sync, and only then tells the jobs.
 */
#pragma once

#include "nodes/namenode/live_set.h"
#include "src/base/task.h"

typedef struct writer writer;
typedef struct writer_job writer_job;

/* Lives inside its owner. Both functions run on the writer's thread, in the order submitted. */
struct writer_job {
    task task;
    /* A failure here means that the store could not be read, and fails the whole batch. */
    shoal_status (*apply)(writer_job *job, batch *changes, shoal_error *error);
    /* `failure` is NULL if the batch is durable. It is SHOAL_UNKNOWN_OUTCOME if the batch may yet
     * turn out to be, after a restart; with any other, nothing of it was applied. */
    void (*done)(writer_job *job, const shoal_error *failure);
    /* Set by an `apply` that stopped at batch_is_full(). After `done`, unless that is told of a
     * failure, the job starts the next batch. */
    bool unfinished;
};

writer *writer_new(store *state);

/* Call it before the first job. The observer hears of a batch before the batch's jobs do. */
void writer_observe(writer *self, live_set_observer *observer, void *context);

/* Finishes the waiting jobs, frees the writer and clears the pointer. Accepts a pointer to NULL. */
void writer_destroy(writer **self);

/* Any thread. */
void writer_submit(writer *self, writer_job *job);

/* Runs `apply` as a job and waits until it is durable. Any thread but the writer's. */
typedef shoal_status writer_function(void *context, batch *changes, shoal_error *error);
shoal_status writer_run(writer *self, writer_function *apply, void *context, shoal_error *error);

/* Whether a batch failed within the last few seconds, with none durable since. Any thread. */
bool writer_is_failing(writer *self, shoal_error *failure);

/* The number of the latest durable batch. It counts up from 1 across restarts. Any thread. */
uint64_t writer_batch_number(const writer *self);

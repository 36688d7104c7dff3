/*
 * The one thread that changes the store. It applies every waiting job to one batch, each seeing
 * those before it, makes the batch durable with one sync, and only then tells the jobs.
 */
#pragma once

#include "nodes/namenode/store.h"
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
};

/* Any thread. */
void writer_submit(writer *self, writer_job *job);

/* The number of the latest durable batch. It counts up from 1 across restarts. Any thread. */
uint64_t writer_batch_number(const writer *self);

/*
 * What a reader and a writer share: a ring of buffers, each with at most one job working on it.
 * It belongs to the caller's thread until it is closed.
 */
#pragma once

#include "client/lib/job.h"

enum { STREAM_SLOTS = 5 };

typedef struct {
    void *buffer;
    job *running;
} stream_slot;

typedef struct stream stream;

/* The first member of a reader or a writer. */
struct stream {
    shoal *client;
    arena memory;
    request_args args;
    stream_clock clock;
    stream_slot slots[STREAM_SLOTS];
    shoal_error failure; /* the first, which every later call repeats */

    /* Optional: called on the client's thread just before the stream is freed. */
    void (*closed)(stream *self);
    task closing;
};

/* Checks `request` as one for `op`, and makes a zeroed struct of `size` that starts with a stream.
 */
shoal_status stream_open(shoal *client, const shoal_request *request, shoal_op op, size_t size,
                         stream **out, shoal_error *error);

/* Cancels its jobs and frees it, on the client's thread, so it never waits. */
void stream_close(stream *self);

/* Fails if the stream has, or if this thread may not wait. */
shoal_status stream_check(const stream *self, shoal_error *error);

/* These record a failure in `self->failure`, and do nothing once there is one. */
bool stream_allocate(stream *self, stream_slot *slot, size_t size);
bool stream_start(stream *self, stream_slot *slot, request_args wanted);

/* Waits for the slot's job and takes it. NULL if it failed. */
job *stream_wait(stream *self, stream_slot *slot);

/* Runs one job to its end, and takes it. NULL if it failed. */
job *stream_run(stream *self, request_args wanted);

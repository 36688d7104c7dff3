/*
 * Gets one put's or part's bytes synced on every replica of some volumes, ready to be committed.
 * When a replica fails or falls silent it writes them all again elsewhere, until it is stopped.
 * It belongs to the client's thread.
 */
#pragma once

#include "client/lib/job.h"
#include "client/lib/write/leases.h"

enum { PAYLOAD_MAX = EXTENTS_MAX * CHUNK_MAX };

typedef struct payload payload;

/* On success `extents` and `crc32c` are ready. It may finish the job. */
typedef void payload_callback(payload *self, const shoal_error *error);

/* Lives inside a job, and starts as zero. */
struct payload {
    extent *extents;
    size_t extent_count;
    uint32_t crc32c;

    /* Private. */
    job *owner;
    payload_callback *done;
    slot_request slots;
    held_lease **leases; /* one for each extent */
    uint64_t placed;     /* bytes that have slots */
    uint64_t started;    /* bytes whose writes have begun */
    LIST_HEAD(, chunk_write) writes;
    size_t write_count;

    loop_timer timer;
    int64_t progress_us;
    bool direct; /* forwarding has failed, so each replica is written to */
    unsigned failures;
    unsigned refusals;
    unsigned stalls;
    shoal_error *cause;
};

/* Writes the owner's data, which is not empty. It never calls back before it returns. */
void payload_start(payload *self, job *owner, payload_callback *done);

/* Starts again, because the commit was refused with `sealed`. */
void payload_rewrite(payload *self, const shoal_error *sealed);

/* If `why` is a timeout, says what the payload is waiting for instead. */
void payload_explain(const payload *self, shoal_error *why);

/* Accepts one that never started. */
void payload_stop(payload *self);

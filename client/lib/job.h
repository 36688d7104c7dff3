/*
 * A request from acceptance to completion. Any thread makes one; from job_post() until it is
 * finished it belongs to the client's thread; then it goes to whoever takes the result.
 *
 * Each kind of job is a struct that starts with a `job`, and a job_kind that says how it runs.
 */
#pragma once

#include "client/lib/internal.h"
#include "client/lib/path_locks.h"
#include "client/lib/request_args.h"
#include "src/net/loop.h"

#include <semaphore.h>
#include <stdatomic.h>

typedef struct job job;

typedef struct {
    size_t size;
    /* Optional: starts what need not wait for the job's turn. It may not finish the job. */
    void (*prepare)(job *self);
    /* Called once earlier requests on the same paths are out of the way. */
    void (*run)(job *self);
    /* Optional: `why` is a timeout or a cancel that is ending the job. Puts the real outcome there.
     */
    void (*interrupt)(job *self, shoal_error *why);
    /* Ends whatever is in flight, however far the job got. */
    void (*stop)(job *self);
} job_kind;

typedef enum {
    JOB_CALLBACK, /* holds room; its callback, if any, gets the result */
    JOB_BLOCKING, /* holds room; a thread waits for it, and then owns it */
    JOB_STREAM,   /* the same without room, since a stream bounds itself */
    JOB_INNER,    /* the library's own: unordered, uncounted, and reported on the client's thread */
} job_role;

/* Lets a stream's jobs time out only after the caller has waited a whole timeout in vain. */
typedef struct {
    _Atomic int64_t waiting_since_us; /* 0 while the caller is away */
    int64_t progress_us;
} stream_clock;

struct job {
    const job_kind *kind;
    shoal *client;
    job_role role;
    request_args args;
    shoal_result result;
    uint32_t data_crc32c;    /* of result.data */
    uint64_t upload_idle_ms; /* how long result.upload may be left alone */
    bool finished;

    shoal_callback *callback;
    void *context;
    sem_t done; /* for a thread that waits */

    arena memory;      /* for the arguments and the result */
    void *owned;       /* a file's bytes, freed with the job */
    size_t room_bytes; /* of a put's, counted when it was accepted */
    size_t read_bytes; /* of a get's, counted once its size was known */

    int64_t deadline_us;
    stream_clock *clock;
    loop_timer timer;
    path_claim claim;

    task task;
    TAILQ_ENTRY(job) link;
    table_entry entry;
    bool indexed;
};

/* The jobs that have begun and not finished. */
typedef struct {
    TAILQ_HEAD(job_list, job) active;
    table by_id; /* filled only when something is cancelled */
    bool cancelled;
} job_set;

/* The kinds, which job_new() chooses between. */
extern const job_kind lookup_kind, list_kind, get_kind, change_kind, put_kind, large_put_kind;

/* ---- Any thread ------------------------------------------------------------------------------ */

/* Copies `wanted`, except that its data is used in place. */
job *job_new(shoal *client, job_role role, const request_args *wanted);
job *job_new_of_kind(shoal *client, job_role role, const request_args *wanted,
                     const job_kind *kind);
void job_free(job *self); /* accepts NULL */

/* malloc() for a size that the caller chose, where running out is an error. */
shoal_status file_bytes_new(uint64_t size, void **out, shoal_error *error);

/* Passes an accepted job to the client's thread. Its time runs from now, unless it waited for room.
 */
void job_post(job *self);

/* Waits for a blocking or stream job, and gives its outcome. */
shoal_status job_wait(job *self, shoal_error *error);

/* ---- The client's thread --------------------------------------------------------------------- */

/* Starts a new JOB_INNER. It is freed after its callback, which is not called before this returns.
 */
void job_spawn(job *self, shoal_callback *callback, void *context);

/* Each of these may free the job. `error` is NULL for success. */
void job_finish(job *self, const shoal_error *error);
void job_cancel(job *self);

/* Ends a JOB_INNER with no callback, and clears the pointer. Accepts a pointer to NULL. */
void job_abandon(job **inner);

/* Whether the job's callback will run inside job_finish(), so that its result may borrow. */
bool job_reports_at_once(const job *self);

/* Some of the job's bytes have been moved. */
void job_note_progress(job *self);

void job_set_init(job_set *self);
void job_set_cancel(job_set *self, shoal_id id);
void job_set_cancel_all(job_set *self); /* and those that have yet to begin */

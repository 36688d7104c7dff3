/*
 * Changes to the namespace, each applied at most once however often it is sent.
 *
 * A change carries the client's session, a number, and the lowest number still unfinished (the
 * floor). The NameNode answers a repeated number from memory, and refuses one below a floor that it
 * has seen. All of it belongs to the client's thread.
 */
#pragma once

#include "client/lib/job.h"
#include "client/lib/query.h"

typedef struct pending_change pending_change;
typedef void change_callback(pending_change *self, const change_result *result,
                             const shoal_error *error);

/* A place in the order of numbers. */
typedef struct change_mark {
    TAILQ_ENTRY(change_mark) link;
    uint64_t number;
    bool abandoned;    /* the change has ended, but a copy of it may still be on its way */
    path_holds *holds; /* what an abandoned change keeps locked */
} change_mark;

/* Lives inside a job, and starts as zero. */
struct pending_change {
    /* Set by the owner, all but the stamp. */
    union {
        change_stamp stamp;
        commit_item commit;
        naming_item naming;
        rename_item rename;
        remove_item remove;
        restore_item restore;
        multipart_complete_item complete;
        upload_item upload;
        upload_part_item part;
        upload_commit_item upload_commit;
    } item;

    /* Private. */
    enum { CHANGE_IDLE, CHANGE_NEEDS_SESSION, CHANGE_SENT } state;
    job *owner;
    const operation *op;
    change_callback *done;
    query query;
    change_mark mark;
    int64_t sent_us;
};

typedef TAILQ_HEAD(change_marks, change_mark) change_marks;

typedef struct {
    shoal *client;
    uint64_t session; /* 0: none */
    int64_t idle_us;
    int64_t used_us; /* when the latest change that was answered had been sent */
    query opening;
    change_marks waiting; /* for a session */

    uint64_t last_number;
    change_marks unfinished; /* by number; the first is never abandoned */
    uint64_t unfenced; /* the highest abandoned number that the NameNode may still accept, or 0 */
} change_log;

void change_log_init(change_log *self, shoal *client);
void change_log_free(change_log *self);

/* Starts opening a session if the next change would need one. */
void change_log_prepare(change_log *self);

/* Sends `self->item`. The callback may send it again or finish the job. */
void change_send(pending_change *self, job *owner, const operation *op, bytes token,
                 change_callback *done);

/* The same for the change that the arguments describe, which is not a put or a part. */
void change_send_args(pending_change *self, job *owner, const request_args *wanted,
                      change_callback *done);

/* Stops the change, and makes `why` its exact outcome. Both accept one that is not in flight. */
void change_interrupt(pending_change *self, shoal_error *why);
void change_stop(pending_change *self);

/* A change_callback that finishes the owner with the change's outcome. */
void change_finish_job(pending_change *self, const change_result *result, const shoal_error *error);

/* A put of more than one commit can name. It goes through an upload, a few parts at a time. */
#include "client/lib/client.h"
#include "client/lib/write/upload.h"

typedef struct large_put large_put;

/* The upload's beginning, or one of its parts. */
typedef struct {
    large_put *owner;
    job *running;
} upload_step;

struct large_put {
    job job;
    bool begun;
    upload_parts parts;
    upload_step steps[UPLOAD_WINDOW];
    request_args commit;
    pending_change change;
};

static void advance(large_put *self);

static void on_step(void *context, const shoal_result *result)
{
    upload_step *step = context;
    large_put *self = step->owner;
    step->running = NULL;
    if (result->status != SHOAL_OK) {
        shoal_error error;
        error_format(&error, result->status, "%s", result->message);
        upload_step_failed(&error);
        job_finish(&self->job, &error);
        return;
    }
    if (!self->begun)
        id_from_text(result->upload, self->job.args.upload);
    self->begun = true;
    advance(self);
}

/* A step's own timeout is the put's and starts later, so the put's is the one that is met. */
static void start_step(large_put *self, upload_step *step, request_args wanted)
{
    step->owner = self;
    step->running = job_new(self->job.client, JOB_INNER, &wanted);
    job_spawn(step->running, on_step, step);
}

static void advance(large_put *self)
{
    const request_args *put = &self->job.args;
    bool busy = false;
    for (size_t i = 0; i < UPLOAD_WINDOW; i++) {
        uint64_t offset = self->parts.count * UPLOAD_PART_BYTES;
        if (!self->steps[i].running && offset < put->data.size) {
            bytes data =
                bytes_slice(put->data, offset, MIN(put->data.size - offset, UPLOAD_PART_BYTES));
            start_step(self, &self->steps[i], upload_part_args(put, &self->parts, data));
        }
        busy |= self->steps[i].running != NULL;
    }
    if (busy)
        return;
    self->commit = upload_commit_args(put, &self->parts);
    change_send_args(&self->change, &self->job, &self->commit, change_finish_job);
}

static void begin(job *base)
{
    large_put *self = CONTAINER_OF(base, large_put, job);
    start_step(self, &self->steps[0], upload_begin_args(&base->args));
}

static void interrupt(job *base, shoal_error *why)
{
    large_put *self = CONTAINER_OF(base, large_put, job);
    for (size_t i = 0; i < UPLOAD_WINDOW; i++) {
        job *step = self->steps[i].running;
        if (!step)
            continue;
        shoal_error reason = *why;
        step->kind->interrupt(step, &reason);
        if (reason.status != SHOAL_UNKNOWN_OUTCOME)
            *why = reason;
        return;
    }
    change_interrupt(&self->change, why);
}

static void stop(job *base)
{
    large_put *self = CONTAINER_OF(base, large_put, job);
    change_stop(&self->change);
    for (size_t i = 0; i < UPLOAD_WINDOW; i++)
        job_abandon(&self->steps[i].running);
    if (self->begun && upload_needs_abort(&base->args, base->result.status)) {
        request_args abort = upload_plain_args(&base->args, SHOAL_UPLOAD_ABORT);
        job_spawn(job_new(base->client, JOB_INNER, &abort), NULL, NULL);
    }
}

const job_kind large_put_kind = {
    .size = sizeof(large_put), .run = begin, .interrupt = interrupt, .stop = stop};

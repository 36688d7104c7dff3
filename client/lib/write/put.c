/* A put or a part: write the bytes, then commit their slots once it is the job's turn. */
#include "client/lib/client.h"

#include <inttypes.h>

typedef struct {
    job job;
    payload payload;
    pending_change change;
    bool written;
    bool has_turn;
} put_job;

static void on_committed(pending_change *change, const change_result *result,
                         const shoal_error *error)
{
    put_job *self = CONTAINER_OF(change, put_job, change);
    if (error && error->status == STATUS_SEALED && self->payload.extent_count > 0) {
        self->written = false;
        payload_rewrite(&self->payload, error);
        return;
    }
    change_finish_job(change, result, error);
}

static void commit_when_ready(put_job *self)
{
    if (!self->written || !self->has_turn)
        return;
    const request_args *wanted = &self->job.args;
    uint32_t crc = self->payload.crc32c;
    if (wanted->crc32c.present && wanted->crc32c.value != crc) {
        shoal_error error;
        error_format(&error, SHOAL_CORRUPT,
                     "the bytes have the CRC32C %08" PRIx32 ", not the %08" PRIx32
                     " that was given",
                     crc, (uint32_t)wanted->crc32c.value);
        job_finish(&self->job, &error);
        return;
    }
    extent_list extents = {self->payload.extents, self->payload.extent_count};
    bool whole = wanted->op == SHOAL_PUT;
    if (whole)
        self->change.item.commit =
            (commit_item){.name = wanted->name, .crc32c = crc, .extents = extents};
    else
        self->change.item.part = (upload_part_item){.upload = bytes_at(wanted->upload, ID_SIZE),
                                                    .part = wanted->part,
                                                    .crc32c = crc,
                                                    .extents = extents};
    change_send(&self->change, &self->job, whole ? &op_commit : &op_upload_part, wanted->token,
                on_committed);
}

static void on_written(payload *written, const shoal_error *error)
{
    put_job *self = CONTAINER_OF(written, put_job, payload);
    if (error) {
        job_finish(&self->job, error);
        return;
    }
    self->written = true;
    commit_when_ready(self);
}

static void start_writing(job *base)
{
    put_job *self = CONTAINER_OF(base, put_job, job);
    change_log_prepare(&base->client->changes);
    if (base->args.data.size == 0)
        self->written = true;
    else
        payload_start(&self->payload, base, on_written);
}

static void take_turn(job *base)
{
    put_job *self = CONTAINER_OF(base, put_job, job);
    self->has_turn = true;
    commit_when_ready(self);
}

static void interrupt(job *base, shoal_error *why)
{
    put_job *self = CONTAINER_OF(base, put_job, job);
    if (self->written)
        change_interrupt(&self->change, why);
    else
        payload_explain(&self->payload, why);
}

static void stop(job *base)
{
    put_job *self = CONTAINER_OF(base, put_job, job);
    change_stop(&self->change);
    payload_stop(&self->payload);
}

const job_kind put_kind = {
    .size = sizeof(put_job),
    .prepare = start_writing,
    .run = take_turn,
    .interrupt = interrupt,
    .stop = stop,
};

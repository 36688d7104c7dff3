/* A writer: one put if it ends within its first part, and otherwise an upload. */
#include "client/lib/caller.h"
#include "client/lib/client.h"
#include "client/lib/stream.h"
#include "client/lib/write/upload.h"
#include "src/base/clock.h"

/* An upload that cannot be aborted promptly is left to expire. */
enum { ABORT_TIMEOUT_MS = 2000 };

/* Often enough that one renewal in time is likely even across an outage. */
enum { RENEWALS_PER_EXPIRY = 8, RENEW_MIN_MS = 10, RENEW_MAX_MS = 60000 };

struct shoal_writer {
    stream stream;
    bool begun;
    uint32_t renew_ms;
    upload_parts parts;
    size_t filled; /* bytes of the next part */

    /* These belong to the client's thread. */
    task begin_renewing;
    loop_timer renewal;
    job *renewing;
};

/* ---- Keeping the upload alive while the caller is away --------------------------------------- */

static void renew(loop_timer *timer);

static void renew_later(shoal_writer *self)
{
    loop *events = self->stream.client->events;
    loop_timer_start(events, &self->renewal, loop_now_us(events) + self->renew_ms * US_PER_MS,
                     renew);
}

/* If the upload is gone, the next part or the commit will say so. */
static void on_renewed(void *context, const shoal_result *result)
{
    (void)result;
    shoal_writer *self = context;
    self->renewing = NULL;
    renew_later(self);
}

static void renew(loop_timer *timer)
{
    shoal_writer *self = CONTAINER_OF(timer, shoal_writer, renewal);
    request_args wanted = upload_plain_args(&self->stream.args, SHOAL_UPLOAD_RENEW);
    self->renewing = job_new(self->stream.client, JOB_INNER, &wanted);
    job_spawn(self->renewing, on_renewed, self);
}

static void begin_renewing(task *work)
{
    renew_later(CONTAINER_OF(work, shoal_writer, begin_renewing));
}

static void stop_renewing(stream *base)
{
    shoal_writer *self = CONTAINER_OF(base, shoal_writer, stream);
    job_abandon(&self->renewing);
    loop_timer_stop(base->client->events, &self->renewal);
}

/* ---- Writing --------------------------------------------------------------------------------- */

shoal_status shoal_writer_open(shoal *client, const shoal_request *request, shoal_writer **writer,
                               shoal_error *error)
{
    if (!writer)
        return error_set(error, SHOAL_INVALID, "there is nowhere to put the writer");
    *writer = NULL;
    stream *base = NULL;
    shoal_status status = stream_open(client, request, SHOAL_PUT, sizeof **writer, &base, error);
    if (status != SHOAL_OK)
        return status;
    base->closed = stop_renewing;
    *writer = CONTAINER_OF(base, shoal_writer, stream);
    return SHOAL_OK;
}

static stream_slot *next_slot(shoal_writer *self)
{
    return &self->stream.slots[self->parts.count % STREAM_SLOTS];
}

static void begin_upload(shoal_writer *self)
{
    job *begun = stream_run(&self->stream, upload_begin_args(&self->stream.args));
    if (!begun)
        return;
    id_from_text(begun->result.upload, self->stream.args.upload);
    self->renew_ms =
        (uint32_t)MIN(MAX(begun->upload_idle_ms / RENEWALS_PER_EXPIRY, RENEW_MIN_MS), RENEW_MAX_MS);
    job_free(begun);
    self->begun = true;
    loop_post(self->stream.client->events, &self->begin_renewing, begin_renewing);
}

static void await_part(shoal_writer *self, stream_slot *slot)
{
    if (slot->running)
        job_free(stream_wait(&self->stream, slot));
    upload_step_failed(&self->stream.failure);
}

/* Starts the part that has been filled, and frees a slot for the next. */
static void send_part(shoal_writer *self)
{
    if (!self->begun)
        begin_upload(self);
    stream_slot *slot = next_slot(self);
    bytes data = bytes_at(slot->buffer, self->filled);
    stream_start(&self->stream, slot, upload_part_args(&self->stream.args, &self->parts, data));
    self->filled = 0;
    await_part(self, next_slot(self));
}

shoal_status shoal_writer_write(shoal_writer *writer, const void *data, size_t size,
                                shoal_error *error)
{
    if (!writer || (!data && size > 0))
        return error_set(error, SHOAL_INVALID, "the writer or `data` is NULL");
    shoal_status status = stream_check(&writer->stream, error);
    if (status != SHOAL_OK)
        return status;
    for (size_t done = 0; done < size;) {
        if (writer->filled == UPLOAD_PART_BYTES)
            send_part(writer);
        stream_slot *slot = next_slot(writer);
        if (!stream_allocate(&writer->stream, slot, UPLOAD_PART_BYTES))
            break;
        size_t length = MIN(size - done, UPLOAD_PART_BYTES - writer->filled);
        memcpy((uint8_t *)slot->buffer + writer->filled, (const uint8_t *)data + done, length);
        writer->filled += length;
        done += length;
    }
    return stream_check(&writer->stream, error);
}

shoal_status shoal_writer_set_attributes(shoal_writer *writer, const shoal_attribute *attributes,
                                         size_t count, shoal_error *error)
{
    if (!writer)
        return error_set(error, SHOAL_INVALID, "the writer is NULL");
    shoal_request request = {.op = SHOAL_SET_ATTRIBUTES,
                             .path = "/",
                             .attributes = attributes,
                             .attribute_count = count};
    request_args_scratch scratch;
    request_args given;
    shoal_status status = request_args_parse(&request, &scratch, &given, error);
    if (status != SHOAL_OK)
        return status;
    request_args_keep(&given, &writer->stream.memory);
    writer->stream.args.name.attributes = given.name.attributes;
    return SHOAL_OK;
}

/* ---- Ending ---------------------------------------------------------------------------------- */

static void ignore_result(void *context, const shoal_result *result)
{
    (void)context, (void)result;
}

/* Waits for the abort where it may, since the client is often closed next. */
static void close_and_abort(shoal_writer *self)
{
    shoal *client = self->stream.client;
    request_args wanted = upload_plain_args(&self->stream.args, SHOAL_UPLOAD_ABORT);
    wanted.timeout_ms =
        MIN(wanted.timeout_ms ? wanted.timeout_ms : client->timeout_ms, ABORT_TIMEOUT_MS);
    bool begun = self->begun;
    stream_close(&self->stream);
    if (!begun || caller_may_use(client, NULL) != SHOAL_OK)
        return;
    bool may_wait = caller_may_wait(client, NULL) == SHOAL_OK;
    job *aborting = job_new(client, may_wait ? JOB_STREAM : JOB_CALLBACK, &wanted);
    aborting->callback = ignore_result;
    if (!may_wait)
        client_start(aborting, NULL, NULL);
    else if (client_run(aborting, NULL) == SHOAL_OK)
        job_free(aborting);
}

static job *commit(shoal_writer *self)
{
    request_args wanted = self->stream.args;
    if (!self->begun) {
        wanted.data = bytes_at(next_slot(self)->buffer, self->filled);
        return stream_run(&self->stream, wanted);
    }
    send_part(self);
    for (size_t i = 0; i < STREAM_SLOTS; i++)
        await_part(self, &self->stream.slots[i]);
    return stream_run(&self->stream, upload_commit_args(&wanted, &self->parts));
}

shoal_status shoal_writer_commit(shoal_writer **writer, shoal_info *info, shoal_error *error)
{
    if (!writer || !*writer)
        return error_set(error, SHOAL_INVALID, "the writer is NULL");
    shoal_writer *self = *writer;
    *writer = NULL;
    shoal_status status = stream_check(&self->stream, error);
    if (status == SHOAL_OK) {
        job *committed = commit(self);
        if (committed && info)
            *info = committed->result.info;
        job_free(committed);
        status = stream_check(&self->stream, error);
    }
    if (upload_needs_abort(&self->stream.args, status))
        close_and_abort(self);
    else
        stream_close(&self->stream);
    return status;
}

void shoal_writer_abort(shoal_writer **writer)
{
    if (!writer || !*writer)
        return;
    close_and_abort(*writer);
    *writer = NULL;
}

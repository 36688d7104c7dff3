#include "client/lib/stream.h"

#include "client/lib/caller.h"
#include "client/lib/client.h"
#include "src/base/clock.h"

#include <stdlib.h>

enum { STREAM_ARENA_BYTES = 512 };

shoal_status stream_open(shoal *client, const shoal_request *request, shoal_op op, size_t size,
                         stream **out, shoal_error *error)
{
    if (!request)
        return error_set(error, SHOAL_INVALID, "the request is NULL");
    shoal_request plain = *request;
    plain.op = op;
    plain.data = plain.buffer = NULL;
    plain.size = 0;
    request_args_scratch scratch;
    request_args wanted;
    shoal_status status = caller_may_wait(client, error);
    if (status == SHOAL_OK)
        status = request_args_parse(&plain, &scratch, &wanted, error);
    if (status != SHOAL_OK)
        return status;

    stream *self = memory_new(size);
    self->client = client;
    self->args = wanted;
    arena_init(&self->memory, STREAM_ARENA_BYTES);
    request_args_keep(&self->args, &self->memory);
    *out = self;
    return SHOAL_OK;
}

static void destroy(task *work)
{
    stream *self = CONTAINER_OF(work, stream, closing);
    for (size_t i = 0; i < STREAM_SLOTS; i++) {
        job *running = self->slots[i].running;
        if (running && !running->finished)
            job_cancel(running);
        job_free(running);
        free(self->slots[i].buffer);
    }
    if (self->closed)
        self->closed(self);
    arena_free(&self->memory);
    free(self);
}

void stream_close(stream *self)
{
    if (caller_may_use(self->client, NULL) == SHOAL_OK)
        loop_post(self->client->events, &self->closing, destroy);
}

shoal_status stream_check(const stream *self, shoal_error *error)
{
    shoal_status status = caller_may_wait(self->client, error);
    if (status != SHOAL_OK || self->failure.status == SHOAL_OK)
        return status;
    return error_copy(error, &self->failure);
}

bool stream_allocate(stream *self, stream_slot *slot, size_t size)
{
    return self->failure.status == SHOAL_OK &&
           (slot->buffer || file_bytes_new(size, &slot->buffer, &self->failure) == SHOAL_OK);
}

bool stream_start(stream *self, stream_slot *slot, request_args wanted)
{
    if (self->failure.status != SHOAL_OK)
        return false;
    job *added = job_new(self->client, JOB_STREAM, &wanted);
    added->clock = &self->clock;
    if (client_start(added, NULL, &self->failure) != SHOAL_OK)
        return false;
    slot->running = added;
    return true;
}

job *stream_wait(stream *self, stream_slot *slot)
{
    if (self->failure.status != SHOAL_OK)
        return NULL;
    job *ended = slot->running;
    slot->running = NULL;
    self->clock.waiting_since_us = clock_now_us();
    shoal_status status = job_wait(ended, &self->failure);
    self->clock.waiting_since_us = 0;
    if (status == SHOAL_OK)
        return ended;
    job_free(ended);
    return NULL;
}

job *stream_run(stream *self, request_args wanted)
{
    stream_slot only = {0};
    return stream_start(self, &only, wanted) ? stream_wait(self, &only) : NULL;
}

/*
 * A message of reads. A processor answers for as long as the index is loaded and the bytes are in
 * memory, which saves two thread wake-ups. From the first read that would wait, a worker goes on.
 */
#include "nodes/datanode/holdings.h"
#include "src/base/clock.h"

#include <inttypes.h>

typedef struct {
    datanode *node;
    call *call;
    holding *held; /* the last volume used, since a message's reads tend to share one */
    size_t reply_bytes;
    size_t reserved_bytes;
    bool may_wait;
    bool would_wait;
} read_job;

static shoal_status locate(read_job *self, const read_item *item, replica_range *out,
                           shoal_error *error)
{
    if (!self->held || self->held->replica.id.volume != item->volume) {
        catalog_release(self->node->catalog, self->held);
        self->held = catalog_find_volume(self->node->catalog, item->volume);
    }
    if (!self->held)
        return error_set(error, SHOAL_NOT_FOUND, "volume %016" PRIx64 " is not here", item->volume);
    self->would_wait = !self->may_wait && !self->held->replica.loaded;
    if (self->would_wait)
        return SHOAL_BUSY;
    shoal_status status = holding_load(self->node, self->held, error);
    return status == SHOAL_OK ? replica_locate(&self->held->replica, item, out, error) : status;
}

static shoal_status reserve(read_job *self, size_t size, shoal_error *error)
{
    size_t total = self->reply_bytes + size;
    if (total > READ_REPLY_MAX ||
        (total > self->reserved_bytes &&
         !request_reserve(self->call->request, total - self->reserved_bytes)))
        return error_set(error, SHOAL_BUSY, "there is no room for more in the reply");
    self->reserved_bytes = MAX(self->reserved_bytes, total);
    return SHOAL_OK;
}

static shoal_status read_one(read_job *self, const read_item *item, read_result *out,
                             shoal_error *error)
{
    replica_range range;
    shoal_status status = locate(self, item, &range, error);
    if (status == SHOAL_OK)
        status = reserve(self, range.length, error);
    if (status != SHOAL_OK)
        return status;
    uint8_t *room = call_data_room(self->call, range.blocks_length);
    status = replica_read(&self->held->replica, &range, self->may_wait, room, out, error);
    self->would_wait = status == SHOAL_BUSY;
    if (status == SHOAL_OK)
        self->reply_bytes += range.length;
    else if (status == SHOAL_CORRUPT)
        holding_note_damage(self->node, self->held);
    return status;
}

/* Finishes the call and returns true, unless it comes to a read that would wait. */
static bool answer_reads(read_job *self)
{
    for (const read_item *item = call_next(self->call); item; item = call_next(self->call)) {
        read_result result;
        shoal_error error;
        if (read_one(self, item, &result, &error) == SHOAL_OK)
            call_answer(self->call, &result);
        else if (self->would_wait)
            return false;
        else
            call_fail(self->call, &error);
    }
    catalog_release(self->node->catalog, self->held);
    call_finish(self->call);
    return true;
}

/* So that the disks work on all of the message's reads at once, though we wait for them in turn. */
static void prefetch(read_job *self)
{
    size_t total = self->reply_bytes;
    for (size_t i = self->call->answered; i < self->call->count && total < READ_REPLY_MAX; i++) {
        replica_range range;
        if (locate(self, call_item(self->call, i), &range, NULL) != SHOAL_OK)
            continue;
        replica_prefetch(&self->held->replica, &range);
        total += range.blocks_length;
    }
}

static void resume(void *context, call *incoming)
{
    (void)context;
    read_job *self = incoming->state;
    self->may_wait = true;
    self->would_wait = false;
    if (incoming->count - incoming->answered > 1)
        prefetch(self);
    answer_reads(self);
}

/* At once for a message of small reads, or the reply would be copied each time it outgrew its room.
 */
static void make_room(call *incoming)
{
    size_t total = 0;
    for (size_t i = 0; i < incoming->count; i++)
        total += ((const read_item *)call_item(incoming, i))->length;
    if (total <= CHUNK_MAX)
        call_data_room(incoming, total);
}

void serve_read(void *context, call *incoming)
{
    read_job job = {.node = context, .call = incoming};
    job.node->last_client_us = clock_now_us();
    make_room(incoming);
    if (answer_reads(&job))
        return;
    incoming->state = memcpy(arena_new(&incoming->request->memory, sizeof job), &job, sizeof job);
    call_defer(incoming, resume);
}

static shoal_status describe_one(read_job *self, const read_item *item, buffer *path,
                                 chunk_file_result *out, shoal_error *error)
{
    replica_range range;
    shoal_status status = locate(self, item, &range, error);
    if (status == SHOAL_BUSY)
        return error_set(error, status, "the volume's index is not in memory");
    if (status != SHOAL_OK)
        return status;
    replica *copy = &self->held->replica;
    path->size = 0;
    buffer_print(path, "%s/%s", copy->disk->path, copy->file.name);
    *out = (chunk_file_result){.path = buffer_bytes(path)};
    status = reserve(self, path->size, error);
    if (status != SHOAL_OK)
        return status;
    self->reply_bytes += path->size;
    status = replica_describe(copy, &range, out, error);
    return status == SHOAL_BUSY ? SHOAL_OK : status;
}

void serve_chunk_file(void *context, call *incoming)
{
    read_job job = {.node = context, .call = incoming};
    job.node->last_client_us = clock_now_us();
    buffer path = {0};
    for (const read_item *item; (item = call_next(incoming));) {
        chunk_file_result result;
        shoal_error error;
        if (describe_one(&job, item, &path, &result, &error) == SHOAL_OK)
            call_answer(incoming, &result);
        else
            call_fail(incoming, &error);
    }
    buffer_free(&path);
    catalog_release(job.node->catalog, job.held);
    call_finish(incoming);
}

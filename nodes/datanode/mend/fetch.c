/*
 * Both ends of a fetch. The source sends chunks in the order of its file, megabytes at a time, so
 * the speed does not depend on their size. The next reply is on its way while one is written.
 */
#include "nodes/datanode/holdings.h"
#include "nodes/datanode/mend/job.h"
#include "nodes/datanode/peer_caller.h"
#include "src/base/bitmap.h"
#include "src/base/clock.h"
#include "src/base/log.h"
#include "src/base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <semaphore.h>
#include <unistd.h>

#define PATIENCE_US (5 * US_PER_S)
#define BUSY_WAIT_US (20 * US_PER_MS)
enum { BUSY_TRIES_MAX = 250 };

/* ---- The source ------------------------------------------------------------------------------ */

static void answer_batch(datanode *node, call *incoming, const replica_batch *batch)
{
    arena *memory = &incoming->request->memory;
    fetched_chunk *chunks = arena_new(memory, batch->good_count * sizeof *chunks);
    uint64_t *bad = arena_new(memory, batch->bad_count * sizeof *bad);
    size_t size = 0;
    for (size_t i = 0; i < batch->good_count; i++) {
        const record *good = &batch->good[i];
        chunks[i] = (fetched_chunk){good->slot, record_crc32c(good), good->data};
        size += good->data.size;
    }
    for (size_t i = 0; i < batch->bad_count; i++)
        bad[i] = batch->bad[i];
    (void)call_data_room(incoming, size); /* so that the reply is allocated once */
    call_answer(incoming, &(fetch_result){.chunks = {chunks, batch->good_count},
                                          .bad = {bad, batch->bad_count},
                                          .has_clients = datanode_has_clients(node)});
}

static shoal_status answer_from(datanode *node, holding *held, call *incoming, shoal_error *error)
{
    const fetch_item *item = call_next(incoming);
    if (!held)
        return error_set(error, SHOAL_NOT_FOUND, "volume %016" PRIx64 " is not here", item->volume);
    shoal_status status = holding_load(node, held, error);
    if (status != SHOAL_OK)
        return status;
    if (!request_reserve(incoming->request, FETCH_BYTES + CHUNK_MAX))
        return error_set(error, SHOAL_BUSY, "there is no room for the reply");
    buffer wanted = {0};
    replica_batch batch = {0};
    buffer_append(&wanted, bytes_at(item->slots.data, MIN(item->slots.size, VOLUME_SLOTS_MAX / 8)));
    replica_gather(&held->replica, &wanted, &batch);
    if (batch.new_damage) {
        held->replica.damaged = true;
        holding_note_damage(node, held);
    }
    answer_batch(node, incoming, &batch);
    replica_batch_free(&batch);
    buffer_free(&wanted);
    return SHOAL_OK;
}

void serve_fetch(void *context, call *incoming)
{
    datanode *node = context;
    for (const fetch_item *item = call_next(incoming); item; item = call_next(incoming)) {
        shoal_error error;
        holding *held = catalog_find_source(node->catalog, item->volume, item->asker);
        if (answer_from(node, held, incoming, &error) != SHOAL_OK)
            call_fail(incoming, &error);
        catalog_release(node->catalog, held);
    }
    call_finish(incoming);
}

/* ---- The replica being mended ---------------------------------------------------------------- */

/* A reply, copied out of the peer caller's hands. */
typedef struct {
    shoal_error failure;
    buffer records;
    buffer data;
    size_t slot_count; /* good and bad; 0 at the end */
    bool has_clients;
} delivery;

typedef struct {
    peer_call call;
    fetch_item item;
    buffer unasked; /* a bitmap of what the source has said nothing about yet */
    delivery *into;
    sem_t arrived;
} fetcher;

static bool cross_off(fetcher *self, uint64_t slot)
{
    bool asked = bitmap_has(buffer_bytes(&self->unasked), slot);
    if (asked)
        bitmap_clear(self->unasked.data, slot);
    return asked;
}

static shoal_status unpack(fetcher *self, const fetch_result *reply, delivery *out)
{
    size_t size = 0;
    for (size_t i = 0; i < reply->chunks.count; i++)
        size += reply->chunks.items[i].data.size;
    buffer_reserve(&out->data, size + 1); /* the records point into it, so it must not move */
    for (size_t i = 0; i < reply->chunks.count; i++) {
        const fetched_chunk *chunk = &reply->chunks.items[i];
        if (!cross_off(self, chunk->slot) || chunk->data.size > CHUNK_MAX)
            return error_set(&out->failure, SHOAL_INVALID,
                             "it sent a chunk that was not asked for");
        bytes data = bytes_at(out->data.data + out->data.size, chunk->data.size);
        buffer_append(&out->data, chunk->data);
        record copy;
        record_init(&copy, chunk->slot, data);
        if (record_crc32c(&copy) != chunk->crc32c)
            return error_set(&out->failure, SHOAL_CORRUPT, "slot %u arrived damaged", chunk->slot);
        buffer_append(&out->records, bytes_at(&copy, sizeof copy));
        out->slot_count++;
    }
    for (size_t i = 0; i < reply->bad.count; i++)
        out->slot_count += cross_off(self, reply->bad.items[i]);
    out->has_clients = reply->has_clients;
    return SHOAL_OK;
}

static void on_reply(peer_call *work, const void *result, const shoal_error *error)
{
    fetcher *self = CONTAINER_OF(work, fetcher, call);
    delivery *out = self->into;
    out->records.size = out->data.size = out->slot_count = 0;
    out->failure.status = result ? unpack(self, result, out) : error_copy(&out->failure, error);
    sem_post(&self->arrived);
}

static void ask(mend_job *job, fetcher *self, delivery *into)
{
    self->into = into;
    peer_caller_send(job->node->peer_caller, &self->call);
}

static void await_reply(mend_job *job, fetcher *self)
{
    for (int tries = 1;; tries++) {
        (void)TEMP_FAILURE_RETRY(sem_wait(&self->arrived));
        if (self->into->failure.status != SHOAL_BUSY || tries == BUSY_TRIES_MAX)
            return;
        usleep(BUSY_WAIT_US);
        ask(job, self, self->into);
    }
}

/* A bad record stops a compaction, so the reserve may go on replacing it, but not on new ones. */
static bool replaces_any(replica *copy, const record *records, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (replica_find(copy, records[i].slot).bad)
            return true;
    }
    return false;
}

static shoal_status store(mend_job *job, const delivery *got, shoal_error *error)
{
    const record *records = (const record *)got->records.data;
    size_t count = got->records.size / sizeof *records;
    bool may_use_reserve = replaces_any(&job->held->replica, records, count);
    shoal_status status = mend_job_append(job->held, records, count, may_use_reserve, error);
    if (status != SHOAL_OK)
        return status;
    for (size_t i = 0; i < count; i++)
        bitmap_clear(job->lacking.data, records[i].slot);
    job->lacking_count -= count;
    job->result.fetched_chunks += (uint32_t)count;
    job->result.fetched_bytes += got->data.size;
    return mend_job_pace(job, got->has_clients, error);
}

static void note_failure(mend_job *job, peer source, const shoal_error *failure)
{
    if (failure->status == SHOAL_OK || failure->status == SHOAL_NOT_FOUND)
        return;
    job->result.sources_replied = false;
    log_warning("cannot fetch volume %016" PRIx64 " from %s: %s", job->item->order.volume,
                text_quote(source.address).text, failure->message);
}

/* Fails only for a fault on this side. */
static shoal_status fetch_from(mend_job *job, peer source, shoal_error *error)
{
    fetcher self = {.call = {source, &op_fetch, &self.item, PATIENCE_US, .done = on_reply}};
    buffer_append(&self.unasked, buffer_bytes(&job->lacking));
    self.item = (fetch_item){job->item->order.volume, buffer_bytes(&self.unasked),
                             job->item->order.replica};
    sem_init(&self.arrived, 0, 0);
    delivery deliveries[2] = {0};
    shoal_status status = SHOAL_OK;

    ask(job, &self, &deliveries[0]);
    for (size_t turn = 0, unasked = job->lacking_count; unasked > 0; turn ^= 1) {
        const delivery *got = &deliveries[turn];
        await_reply(job, &self);
        note_failure(job, source, &got->failure);
        if (status != SHOAL_OK || got->failure.status != SHOAL_OK || got->slot_count == 0)
            break;
        unasked -= got->slot_count;
        if (unasked > 0)
            ask(job, &self, &deliveries[turn ^ 1]);
        status = store(job, got, error);
    }
    for (size_t i = 0; i < COUNT_OF(deliveries); i++) {
        buffer_free(&deliveries[i].records);
        buffer_free(&deliveries[i].data);
    }
    sem_destroy(&self.arrived);
    buffer_free(&self.unasked);
    return status;
}

shoal_status mend_job_fetch(mend_job *self, shoal_error *error)
{
    peer_list sources = self->item->sources;
    shoal_status status = SHOAL_OK;
    self->result.sources_replied = true;
    for (size_t i = 0; i < sources.count && self->lacking_count > 0 && status == SHOAL_OK; i++)
        status = fetch_from(self, sources.items[i], error);
    return status;
}

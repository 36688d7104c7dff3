#include "client/lib/write/payload.h"

#include "client/lib/client.h"
#include "src/base/clock.h"
#include "src/base/crc32c.h"

#include <stdlib.h>

enum {
    WINDOW_CHUNKS = 8,
    FORWARD_FROM_BYTES = 256 << 10, /* below this, a round trip costs more than the extra copies */
    REFUSALS_MAX = 6,               /* volumes that may refuse the bytes before we believe them */
};

#define WATCH_US (200 * US_PER_MS)
#define SILENCE_US (1000 * US_PER_MS) /* a node that answers not even pings for this long */
#define STALL_US (5 * US_PER_S)       /* a node that answers pings, but not writes */
#define AVOID_US (5 * US_PER_S)

typedef struct chunk_write chunk_write;

typedef struct {
    rpc_call call;
    chunk_write *chunk;
    datanode_link *node;
} replica_write;

struct chunk_write {
    LIST_ENTRY(chunk_write) link;
    payload *owner;
    held_lease *lease;
    write_item item;
    size_t unanswered;
    size_t count;
    replica_write replicas[];
};

static void pump(payload *self);

static shoal *client_of(const payload *self)
{
    return self->owner->client;
}

static void end_write(payload *self, chunk_write *chunk)
{
    for (size_t i = 0; i < chunk->count; i++)
        rpc_cancel(&chunk->replicas[i].call);
    LIST_REMOVE(chunk, link);
    self->write_count--;
    free(chunk);
}

/* Forgets all that has been written. */
static void reset(payload *self)
{
    loop_timer_stop(client_of(self)->events, &self->timer);
    lease_supply_cancel(&client_of(self)->leases, &self->slots);
    for (chunk_write *chunk = LIST_FIRST(&self->writes), *next; chunk; chunk = next) {
        next = LIST_NEXT(chunk, link);
        end_write(self, chunk);
    }
    while (self->extent_count > 0)
        held_lease_release(self->leases[--self->extent_count]);
    self->placed = 0;
    self->started = 0;
    self->crc32c = 0;
}

/* ---- Failures -------------------------------------------------------------------------------- */

static void resume(loop_timer *timer)
{
    pump(CONTAINER_OF(timer, payload, timer));
}

static void start_again(payload *self, const shoal_error *cause)
{
    retry_remember(&self->cause, cause);
    reset(self);
    loop_timer_start(client_of(self)->events, &self->timer,
                     retry_due_us(client_of(self), ++self->failures), resume);
}

static void blame(payload *self, held_lease *lease_used, datanode_link *node, bool reachable)
{
    if (reachable)
        node->avoid_writes_until_us = loop_now_us(client_of(self)->events) + AVOID_US;
    else
        node->blamed = true;
    lease_supply_report(&client_of(self)->leases, lease_used);
}

/* Whether the same bytes would probably get the same answer anywhere. */
static bool is_refusal(shoal_status status)
{
    return status == SHOAL_NO_SPACE || status == SHOAL_DENIED || status == SHOAL_CORRUPT ||
           status == SHOAL_INVALID || status == SHOAL_TOO_LARGE;
}

static void write_failed(payload *self, const replica_write *failed, const shoal_error *error)
{
    chunk_write *chunk = failed->chunk;
    shoal_status status = error->status;
    shoal_error cause = *error;
    if (failed->call.answered)
        error_prefix(&cause, "write to the DataNode at %s", datanode_link_address(failed->node));
    if (status == SHOAL_EXISTS || status == SHOAL_NOT_FOUND)
        cause.status = SHOAL_IO; /* they are about a slot, and the caller would think of a path */

    if (!failed->call.answered)
        blame(self, chunk->lease, failed->node, false);
    else if (status != STATUS_SEALED && chunk->item.forward > 0)
        self->direct = true; /* to learn which replica it is */
    else if (status == SHOAL_IO || status == SHOAL_NO_SPACE)
        blame(self, chunk->lease, failed->node, true);
    else if (status != SHOAL_BUSY)
        lease_supply_report(&client_of(self)->leases, chunk->lease);

    if (is_refusal(status) && ++self->refusals == REFUSALS_MAX)
        self->done(self, &cause);
    else
        start_again(self, &cause);
}

void payload_rewrite(payload *self, const shoal_error *sealed)
{
    for (size_t i = 0; i < self->extent_count; i++)
        lease_supply_retire(&client_of(self)->leases, self->leases[i]);
    start_again(self, sealed);
}

/* ---- Silence --------------------------------------------------------------------------------- */

/* A slow link looks like a slow node, so each time that we give up we wait twice as long. */
static int64_t patience_us(const payload *self, int64_t first_us)
{
    return first_us << MIN(self->stalls, 4);
}

static datanode_link *silent_replica(const payload *self, const chunk_write *chunk)
{
    for (size_t i = 0; i < chunk->lease->replica_count; i++) {
        datanode_link *node = chunk->lease->replicas[i];
        if (rpc_host_silence_us(node->host) >= patience_us(self, SILENCE_US))
            return node;
        if (chunk->item.forward > 0)
            datanode_link_probe(client_of(self), node);
    }
    return NULL;
}

static datanode_link *unanswered_replica(const chunk_write *chunk)
{
    size_t i = 0;
    while (i + 1 < chunk->count && !rpc_in_flight(&chunk->replicas[i].call))
        i++;
    return chunk->replicas[i].node;
}

static void give_up_on(payload *self, const datanode_link *node, shoal_status status)
{
    shoal_error cause;
    error_format(&cause, status, "the DataNode at %s does not answer writes",
                 datanode_link_address(node));
    self->stalls++;
    start_again(self, &cause);
}

static void watch(loop_timer *timer)
{
    payload *self = CONTAINER_OF(timer, payload, timer);
    loop *events = client_of(self)->events;
    chunk_write *oldest = NULL;
    for (chunk_write *chunk = LIST_FIRST(&self->writes); chunk; chunk = LIST_NEXT(chunk, link)) {
        datanode_link *silent = silent_replica(self, chunk);
        if (silent) {
            blame(self, chunk->lease, silent, false);
            give_up_on(self, silent, SHOAL_UNAVAILABLE);
            return;
        }
        oldest = chunk;
    }
    if (!oldest)
        return;

    /* A node that is working through our earlier writes has not stalled. */
    datanode_link *slow = unanswered_replica(oldest);
    int64_t quiet_us = loop_now_us(events) - MAX(self->progress_us, slow->last_write_us);
    if (quiet_us < patience_us(self, STALL_US)) {
        loop_timer_start(events, timer, loop_now_us(events) + WATCH_US, watch);
        return;
    }
    if (oldest->item.forward > 0)
        self->direct = true;
    else
        blame(self, oldest->lease, slow, true);
    give_up_on(self, slow, SHOAL_TIMEOUT);
}

/* ---- Writing --------------------------------------------------------------------------------- */

static void on_written(rpc_call *call, const void *result, const shoal_error *error)
{
    (void)result;
    replica_write *written = CONTAINER_OF(call, replica_write, call);
    payload *self = written->chunk->owner;
    if (error) {
        write_failed(self, written, error);
        return;
    }
    written->node->last_write_us = loop_now_us(client_of(self)->events);
    if (--written->chunk->unanswered > 0)
        return;
    end_write(self, written->chunk);
    job_note_progress(self->owner);
    if (self->write_count > 0 || self->started < self->owner->args.data.size) {
        pump(self);
        return;
    }
    loop_timer_stop(client_of(self)->events, &self->timer);
    self->done(self, NULL);
}

static bool should_forward(const payload *self, const held_lease *from)
{
    if (self->direct || self->owner->args.data.size < FORWARD_FROM_BYTES)
        return false;
    for (size_t i = 0; i < from->replica_count; i++)
        if (rpc_host_state(from->replicas[i]->host) == HOST_DOWN)
            return false;
    return true;
}

/* The next chunk is always in the latest extent. */
static write_item next_chunk(payload *self)
{
    const extent *slots = &self->extents[self->extent_count - 1];
    uint64_t left = self->placed - self->started;
    bytes data = bytes_slice(self->owner->args.data, self->started, MIN(left, CHUNK_MAX));
    uint32_t crc = crc32c_extend(0, data);
    self->crc32c = self->started ? crc32c_join(self->crc32c, crc, data.size) : crc;
    self->started += data.size;
    uint32_t slot = slots->slot + (uint32_t)((slots->length - left) / CHUNK_MAX);
    return (write_item){.lease = slots->lease, .slot = slot, .crc32c = crc, .data = data};
}

static void write_chunk(payload *self)
{
    shoal *client = client_of(self);
    held_lease *from = self->leases[self->extent_count - 1];
    size_t count = should_forward(self, from) ? 1 : from->replica_count;
    chunk_write *chunk = memory_new(sizeof *chunk + count * sizeof(replica_write));
    chunk->owner = self;
    chunk->lease = from;
    chunk->item = next_chunk(self);
    chunk->item.forward = (uint32_t)(from->replica_count - count);
    chunk->count = chunk->unanswered = count;
    LIST_INSERT_HEAD(&self->writes, chunk, link);
    self->write_count++;

    for (size_t i = 0; i < count; i++) {
        replica_write *each = &chunk->replicas[i];
        each->chunk = chunk;
        each->node = from->replicas[(from->head + i) % from->replica_count];
        each->call.op = &op_write;
        each->call.item = &chunk->item;
        each->call.done = on_written;
        each->call.deadline_us = retry_call_deadline_us(client);
        rpc_send(each->node->host, &each->call);
    }
    self->progress_us = loop_now_us(client->events);
    if (!loop_timer_running(&self->timer))
        loop_timer_start(client->events, &self->timer, self->progress_us + WATCH_US, watch);
}

static void on_slots(slot_request *request, held_lease *from, extent slots,
                     const shoal_error *error)
{
    payload *self = CONTAINER_OF(request, payload, slots);
    if (error) {
        self->done(self, error);
        return;
    }
    self->leases[self->extent_count] = from;
    self->extents[self->extent_count++] = slots;
    self->placed += slots.length;
    pump(self);
}

static void pump(payload *self)
{
    while (self->write_count < WINDOW_CHUNKS && self->started < self->placed)
        write_chunk(self);
    uint64_t unplaced = self->owner->args.data.size - self->placed;
    if (self->write_count < WINDOW_CHUNKS && unplaced > 0 && !self->slots.waiting) {
        self->slots.size = unplaced;
        lease_supply_take(&client_of(self)->leases, &self->slots);
    }
}

void payload_start(payload *self, job *owner, payload_callback *done)
{
    size_t chunks = howmany(owner->args.data.size, CHUNK_MAX);
    self->owner = owner;
    self->done = done;
    self->slots.done = on_slots;
    self->extents = arena_new(&owner->memory, chunks * sizeof(extent));
    self->leases = arena_new(&owner->memory, chunks * sizeof(void *));
    pump(self);
}

void payload_explain(const payload *self, shoal_error *why)
{
    if (!self->owner || why->status != SHOAL_TIMEOUT)
        return;
    if (self->slots.waiting) {
        query_explain(&client_of(self)->leases.asking, why);
        if (why->status != SHOAL_TIMEOUT)
            return;
    }
    const chunk_write *chunk = LIST_FIRST(&self->writes);
    if (self->cause)
        retry_explain(self->cause, why);
    else if (chunk)
        datanode_link_explain(unanswered_replica(chunk), why);
}

void payload_stop(payload *self)
{
    if (!self->owner)
        return;
    reset(self);
    free(self->cause);
}

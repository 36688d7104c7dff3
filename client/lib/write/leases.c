#include "client/lib/write/leases.h"

#include "client/lib/client.h"
#include "src/base/clock.h"
#include "src/base/random.h"

#include <stdlib.h>

/* Slots and bytes that are leased and never used are wasted until the volume is compacted. */
enum { LEASE_SLOTS_MAX = 8192, LEASE_BYTES_MAX = 128 << 20 };

static void serve(lease_supply *self);

void held_lease_release(held_lease *self)
{
    if (self && --self->references == 0)
        free(self);
}

/* ---- Asking ---------------------------------------------------------------------------------- */

static void describe_need(lease_supply *self)
{
    uint64_t slots = 0;
    uint64_t size = 0;
    for (const slot_request *each = TAILQ_FIRST(&self->waiting); each && slots < LEASE_SLOTS_MAX;
         each = TAILQ_NEXT(each, link)) {
        slots += howmany(each->size, CHUNK_MAX);
        size += each->size;
    }
    size_t node_count = datanode_links_to_avoid(self->client, self->avoid_nodes, AVOID_MAX);
    self->item = (lease_item){
        .slots = (uint32_t)MIN(MAX(slots, self->expected_slots), LEASE_SLOTS_MAX),
        .bytes = MIN(MAX(size, self->expected_bytes), LEASE_BYTES_MAX),
        .avoid_volumes = {self->avoid_volumes, MIN(self->avoid_count, AVOID_MAX)},
        .avoid_nodes = {self->avoid_nodes, node_count},
    };
}

static bool still_needed(query *asking)
{
    lease_supply *self = CONTAINER_OF(asking, lease_supply, asking);
    describe_need(self);
    return !TAILQ_EMPTY(&self->waiting);
}

static held_lease *hold(lease_supply *self, const lease_result *granted)
{
    held_lease *held = memory_new(sizeof *held);
    memcpy(held->token, granted->lease.data, LEASE_TOKEN_SIZE);
    held->volume = granted->volume;
    held->replica_count = granted->replicas.count;
    for (size_t i = 0; i < held->replica_count; i++)
        held->replicas[i] = datanode_link_at(self->client, granted->replicas.items[i]);
    held->head = random_id() % held->replica_count;
    held->references = 1;
    held->next_slot = granted->first_slot;
    held->slots_left = granted->slots;
    held->bytes_left = granted->bytes;
    /* The second half of its time is for the writes and commits that began in the first. */
    held->fresh_until_us = loop_now_us(self->client->events) +
                           (int64_t)MIN(granted->valid_ms, UINT32_MAX) * US_PER_MS / 2;
    return held;
}

static void fail_waiting(lease_supply *self, const shoal_error *error)
{
    for (slot_request *next; (next = TAILQ_FIRST(&self->waiting));) {
        lease_supply_cancel(self, next);
        next->done(next, NULL, (extent){0}, error);
    }
}

static void on_lease(query *asking, const void *result, const shoal_error *error)
{
    lease_supply *self = CONTAINER_OF(asking, lease_supply, asking);
    const lease_result *granted = result;
    shoal_error malformed;
    if (granted && (granted->lease.size != LEASE_TOKEN_SIZE || granted->slots == 0 ||
                    granted->replicas.count == 0 || granted->replicas.count > REPLICAS_MAX)) {
        error_format(&malformed, SHOAL_IO, "the NameNode sent a lease that cannot be used");
        error = &malformed;
    }
    if (error || !granted) {
        self->expected_slots = 0;
        self->expected_bytes = 0;
        fail_waiting(self, error);
        return;
    }
    self->fetched++;
    self->avoid_count = 0;
    held_lease **place = self->current ? &self->next : &self->current;
    held_lease_release(*place);
    *place = hold(self, granted);
    serve(self);
}

static void ask(lease_supply *self)
{
    if (self->asking.active)
        return;
    describe_need(self);
    query_send(&self->asking, self->client, &op_lease, &self->item, on_lease);
}

static void ask_for_waiting(task *work)
{
    lease_supply *self = CONTAINER_OF(work, lease_supply, deferred);
    self->ask_deferred = false;
    if (!TAILQ_EMPTY(&self->waiting))
        ask(self);
}

/* At the end of the turn, so that one lease covers all that was submitted together. */
static void ask_soon(lease_supply *self)
{
    if (self->ask_deferred || self->asking.active)
        return;
    self->ask_deferred = true;
    loop_defer(self->client->events, &self->deferred, ask_for_waiting);
}

static void expect(lease_supply *self, const held_lease *used, unsigned growth)
{
    self->expected_slots = (uint32_t)MIN((uint64_t)used->slots_used * growth, LEASE_SLOTS_MAX);
    self->expected_bytes = used->bytes_used * growth;
}

/* Once half of a lease is gone, asks for one twice its size. Not after the first, which may well be
 * all that a short-lived client needs. */
static void fetch_ahead(lease_supply *self, held_lease *from)
{
    bool half_gone = from->slots_used >= from->slots_left || from->bytes_used >= from->bytes_left;
    if (!half_gone || from->followed || self->next || self->fetched < 2)
        return;
    from->followed = true;
    expect(self, from, 4);
    ask(self);
}

/* ---- Handing out ----------------------------------------------------------------------------- */

void lease_supply_init(lease_supply *self, shoal *client)
{
    *self = (lease_supply){.client = client, .asking.before_repeat = still_needed};
    TAILQ_INIT(&self->waiting);
}

void lease_supply_free(lease_supply *self)
{
    query_stop(&self->asking);
    held_lease_release(self->current);
    held_lease_release(self->next);
}

static void drop_current(lease_supply *self)
{
    if (self->current->slots_used > 0)
        expect(self, self->current, 2);
    held_lease_release(self->current);
    self->current = self->next;
    self->next = NULL;
}

/* How much of `size` the lease has room for, in whole chunks unless that is all of it. */
static uint64_t room_for(const held_lease *self, uint64_t size, int64_t now_us)
{
    if (now_us > self->fresh_until_us)
        return 0;
    uint64_t room = MIN(self->bytes_left, (uint64_t)self->slots_left * CHUNK_MAX);
    return size <= room ? size : room - room % CHUNK_MAX;
}

static extent carve(held_lease *self, uint64_t length)
{
    extent slots = {bytes_at(self->token, LEASE_TOKEN_SIZE), self->next_slot, length, CHUNK_MAX};
    uint32_t count = (uint32_t)howmany(length, CHUNK_MAX);
    self->next_slot += count;
    self->slots_used += count;
    self->slots_left -= count;
    self->bytes_used += length;
    self->bytes_left -= length;
    self->references++;
    return slots;
}

static void serve(lease_supply *self)
{
    if (self->serving)
        return;
    self->serving = true;
    for (slot_request *next; self->current && (next = TAILQ_FIRST(&self->waiting));) {
        held_lease *from = self->current;
        uint64_t length = room_for(from, next->size, loop_now_us(self->client->events));
        if (length == 0) {
            drop_current(self);
            continue;
        }
        lease_supply_cancel(self, next);
        extent slots = carve(from, length);
        fetch_ahead(self, from);
        next->done(next, from, slots, NULL);
    }
    self->serving = false;
    if (!TAILQ_EMPTY(&self->waiting))
        ask_soon(self);
}

void lease_supply_take(lease_supply *self, slot_request *request)
{
    request->waiting = true;
    TAILQ_INSERT_TAIL(&self->waiting, request, link);
    serve(self);
}

void lease_supply_cancel(lease_supply *self, slot_request *request)
{
    if (request->waiting)
        TAILQ_REMOVE(&self->waiting, request, link);
    request->waiting = false;
}

void lease_supply_retire(lease_supply *self, held_lease *ended)
{
    if (ended->retired)
        return;
    ended->retired = true;
    if (self->next && self->next->volume == ended->volume) {
        held_lease_release(self->next);
        self->next = NULL;
    }
    if (self->current && self->current->volume == ended->volume)
        drop_current(self);
}

void lease_supply_report(lease_supply *self, held_lease *failed)
{
    if (failed->retired)
        return;
    self->avoid_volumes[self->avoid_count++ % AVOID_MAX] = failed->volume;
    lease_supply_retire(self, failed);
    /* A request that is on its way lacks the news, and could bring the same volume again. */
    query_stop(&self->asking);
    if (!TAILQ_EMPTY(&self->waiting))
        ask_soon(self);
}

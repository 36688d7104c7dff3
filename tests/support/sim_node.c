#include "tests/support/sim.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define RETRY_US (100 * US_PER_MS)

/* A fault this recent may have come after the NameNode decided, and so is not its mistake. */
#define EXCUSE_US (30 * US_PER_S)

static uint32_t count_of(uint64_t slots)
{
    return (uint32_t)__builtin_popcountll(slots);
}

/* ---- Copies ---------------------------------------------------------------------------------- */

sim_copy *sim_copy_on(const sim_node *self, uint64_t volume_id)
{
    return (sim_copy *)table_find(&self->copies, table_key(&volume_id));
}

static void note_change(sim_node *self, sim_copy *copy, bool at_once)
{
    copy->changed = self->has_news = true;
    if (at_once && self->epoch)
        self->beat_us = 0;
}

sim_copy *sim_node_add_copy(sim_node *self, uint64_t volume_id, uint64_t replica_id)
{
    sim_copy *copy = memory_new(sizeof *copy);
    copy->volume = volume_id;
    copy->replica = replica_id;
    table_add(&self->copies, &copy->entry, table_key(&copy->volume));
    note_change(self, copy, true);
    return copy;
}

void sim_node_set_held(sim_node *self, sim_copy *copy, uint64_t held)
{
    self->chunks = self->chunks + count_of(held) - count_of(copy->held);
    copy->held = held;
    copy->rotten &= held;
    note_change(self, copy, false);
}

void sim_node_lose_copy(sim_node *self, sim_copy *copy)
{
    replica_report report = {.volume = copy->volume, .replica = copy->replica, .gone = true};
    buffer_append(&self->gone, bytes_at(&report, sizeof report));
    sim_node_set_held(self, copy, 0);
    note_change(self, copy, true);
    table_remove(&self->copies, &copy->entry);
    free(copy);
}

sim_node *sim_holder(const sim *self, uint64_t volume_id, size_t index)
{
    for (size_t i = 0; i < self->node_count; i++)
        if (sim_copy_on(self->nodes[i], volume_id) && index-- == 0)
            return self->nodes[i];
    return NULL;
}

/* ---- The process ----------------------------------------------------------------------------- */

sim_node *sim_add_node(sim *self)
{
    assert_true(self->node_count < SIM_NODES_MAX);
    sim_node *member = memory_new(sizeof *member);
    unsigned number = (unsigned)self->node_count;
    member->world = self;
    member->capacity_bytes = UINT64_C(1) << 40;
    snprintf(member->name, sizeof member->name, "node%u", number);
    snprintf(member->rack, sizeof member->rack, "rack%u", number);
    snprintf(member->address, sizeof member->address, "127.0.0.1:%u", 1000 + number);
    return self->nodes[self->node_count++] = member;
}

sim_node *sim_node_at(const sim *self, bytes address)
{
    sim_node *found = NULL;
    for (size_t i = 0; i < self->node_count && !(found && found->running); i++)
        if (bytes_equal(bytes_of(self->nodes[i]->address), address))
            found = self->nodes[i];
    return found;
}

void sim_node_start(sim_node *self)
{
    self->running = true;
    self->incarnation = prng_next(&self->world->random) | 1;
    self->beat_us = 0;
    sim_link(self->world, self);
}

void sim_node_kill(sim_node *self)
{
    self->running = self->frozen = self->beating = false;
    self->epoch = 0;
    for (table_entry *entry = table_first(&self->copies); entry; entry = table_next(entry))
        ((sim_copy *)entry)->open = ((sim_copy *)entry)->damaged = false;
    sim_link(self->world, self);
}

void sim_node_wipe(sim_node *self)
{
    for (table_entry *entry; (entry = table_first(&self->copies));)
        sim_node_lose_copy(self, (sim_copy *)entry);
    self->id = self->disk = 0;
    self->seen = (history_mark){0};
}

void sim_node_destroy(sim_node *self)
{
    sim_node_wipe(self);
    buffer_free(&self->gone);
    free(self);
}

/* ---- Heartbeats ------------------------------------------------------------------------------ */

static uint64_t free_bytes(const sim_node *self)
{
    return self->capacity_bytes - MIN(self->capacity_bytes, self->chunks * SIM_CHUNK_BYTES);
}

static replica_report report_of(const sim_node *self, const sim_copy *copy)
{
    uint64_t size_bytes = (uint64_t)count_of(copy->held) * SIM_CHUNK_BYTES;
    return (replica_report){copy->volume, copy->replica, self->disk,
                            size_bytes,   size_bytes,    count_of(copy->held),
                            copy->open,   copy->damaged, false};
}

heartbeat_item sim_node_compose(sim_node *self, arena *memory)
{
    bool first = !self->epoch;
    buffer reports = {0};
    if (!first)
        buffer_append(&reports, buffer_bytes(&self->gone));
    for (table_entry *entry = first || self->has_news ? table_first(&self->copies) : NULL; entry;
         entry = table_next(entry)) {
        sim_copy *copy = (sim_copy *)entry;
        replica_report report = report_of(self, copy);
        if (first || copy->changed)
            buffer_append(&reports, bytes_at(&report, sizeof report));
        copy->changed = false;
    }
    self->gone.size = 0;
    self->has_news = false;
    self->beating = true;
    self->beat_us = self->world->now_us + us_of_ms(self->world->settings.heartbeat_ms);

    disk_report *disk = arena_new(memory, sizeof *disk);
    *disk = (disk_report){.id = self->disk,
                          .path = bytes_of("/data"),
                          .problem = bytes_of(self->has_hung ? "it hangs"
                                              : self->disk   ? NULL
                                                             : "no identity"),
                          .total_bytes = self->capacity_bytes,
                          .free_bytes = free_bytes(self),
                          .used_bytes = self->chunks * SIM_CHUNK_BYTES,
                          .blank = !self->disk && !self->chunks};
    heartbeat_item beat = {
        .node = self->id,
        .incarnation = self->incarnation,
        .name = bytes_of(self->name),
        .address = bytes_of(self->address),
        .rack = bytes_of(self->rack),
        .host = bytes_of(self->name),
        .seen = self->seen,
        .first = first,
        .disks = {disk, 1},
        .replicas.count = reports.size / sizeof(replica_report),
    };
    void *kept = arena_new(memory, reports.size + 1);
    if (reports.size)
        memcpy(kept, reports.data, reports.size);
    beat.replicas.items = kept;
    buffer_free(&reports);
    return beat;
}

void sim_node_hear(sim_node *self, const heartbeat_result *result, const shoal_error *failure)
{
    self->beating = false;
    self->refusal = result ? (shoal_error){SHOAL_OK} : *failure;
    if (!result) {
        self->epoch = 0;
        self->beat_us = failure->status == STATUS_EXPIRED ? 0 : self->world->now_us + RETRY_US;
        return;
    }
    self->epoch = result->now.epoch;
    if (result->adopt.count) {
        self->disk = prng_next(&self->world->random) | 1;
        self->epoch = self->beat_us = 0;
    }
    self->id = result->node;
    self->seen = result->now;
}

/* ---- Orders ---------------------------------------------------------------------------------- */

static void destroy_chunks(sim_node *self, sim_copy *copy, uint64_t kept)
{
    sim *world = self->world;
    sim_volume *subject = sim_volume_of(world, copy->volume);
    uint64_t lost_before = sim_lost_slots(world, subject);
    sim_node_set_held(self, copy, copy->held & kept);
    uint64_t lost = sim_lost_slots(world, subject) & ~lost_before;
    if (lost && world->now_us > subject->harmed_us + EXCUSE_US)
        FAIL("%s was told to destroy the last copy of slots %" PRIx64 " of volume %" PRIx64,
             self->name, lost, subject->id);
}

/* Returns the slots that it could not get. */
static uint64_t fetch(sim_node *self, const mend_item *mend, uint64_t wanted, bool *all_replied)
{
    *all_replied = true;
    for (size_t i = 0; i < mend->sources.count && wanted; i++) {
        sim_node *source = sim_node_at(self->world, mend->sources.items[i].address);
        sim_copy *theirs = sim_copy_on(source, mend->order.volume);
        *all_replied &= sim_node_answers(source);
        if (!sim_node_answers(source) || !theirs)
            continue;
        if (wanted & theirs->rotten) {
            theirs->damaged = true;
            note_change(source, theirs, true);
        }
        wanted &= ~(theirs->held & ~theirs->rotten);
    }
    return wanted;
}

static shoal_status mend(sim_node *self, sim_copy *copy, const mend_item *item, arena *memory,
                         mend_result *out, shoal_error *error)
{
    sim *world = self->world;
    world->counts.mends++;
    if (self->refuses_mends || (copy && copy->unreadable))
        return error_set(error, SHOAL_IO, "the disk is failing");
    if (!copy && !item->create)
        return error_set(error, SHOAL_NOT_FOUND, "no such replica");
    uint64_t live;
    memcpy(&live, item->live.data, sizeof live);
    uint64_t bad = copy && (item->verify || copy->damaged) ? copy->rotten : 0;
    uint64_t wanted = live & ~(copy ? copy->held & ~bad : 0);
    if ((uint64_t)count_of(wanted) * SIM_CHUNK_BYTES > free_bytes(self))
        return error_set(error, SHOAL_NO_SPACE, "the disk is full");
    bool reads_all = item->verify || item->create;
    if (!copy)
        copy = sim_node_add_copy(self, item->order.volume, item->order.replica);

    uint64_t missing = fetch(self, item, wanted, &out->sources_replied);
    uint64_t fetched = wanted & ~missing;
    copy->rotten &= ~fetched;
    if (reads_all && !missing && !(copy->rotten & live))
        sim_volume_of(world, copy->volume)->proven_us = world->now_us;
    copy->open = false;
    copy->damaged = missing != 0;
    sim_node_set_held(self, copy, copy->held | fetched);
    if (item->compact && !missing) {
        destroy_chunks(self, copy, live);
        world->counts.compactions++;
    }
    world->counts.verifies += item->verify;
    world->counts.fetched_chunks += count_of(fetched);
    out->replica = report_of(self, copy);
    out->fetched_chunks = count_of(fetched);
    out->fetched_bytes = (uint64_t)out->fetched_chunks * SIM_CHUNK_BYTES;
    out->missing = missing ? arena_copy(memory, table_key(&missing)) : bytes_at(NULL, 0);
    return SHOAL_OK;
}

shoal_status sim_node_obey(sim_node *self, const operation *op, const void *item, arena *memory,
                           sim_result *out, shoal_error *error)
{
    if (op == &op_ping)
        return SHOAL_OK;
    const order *given = item;
    if (given->node != self->id || given->now.epoch != self->epoch)
        return error_set(error, SHOAL_UNAVAILABLE, "not registered with that epoch");
    if (given->now.batch > self->seen.batch)
        self->seen = given->now;
    sim_copy *copy = sim_copy_on(self, given->volume);
    bool other = copy && copy->replica != given->replica;
    if (op == &op_drop) {
        if (copy && !other) {
            destroy_chunks(self, copy, 0);
            sim_node_lose_copy(self, copy);
            self->world->counts.drops++;
        }
        return SHOAL_OK;
    }
    if (other)
        return error_set(error, SHOAL_EXISTS, "it has another replica");
    if (op == &op_mend)
        return mend(self, copy, item, memory, &out->mend, error);
    if (op == &op_open && !copy) {
        copy = sim_node_add_copy(self, given->volume, given->replica);
        copy->open = true;
    }
    if (!copy)
        return error_set(error, SHOAL_NOT_FOUND, "no such replica");
    if (op == &op_seal) {
        copy->open = false;
        note_change(self, copy, true);
    }
    out->replica = report_of(self, copy);
    return SHOAL_OK;
}

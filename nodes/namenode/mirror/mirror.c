#include "nodes/namenode/mirror/mirror.h"

#include "nodes/namenode/cluster/members.h"
#include "nodes/namenode/cluster/placement.h"
#include "nodes/namenode/mirror/holder.h"
#include "src/base/text.h"

#include <stdlib.h>

#define STEP_EVERY_US (20 * US_PER_MS) /* unless something has happened */

enum { LAG_ALARM_MS = 5000 };

struct mirror {
    holder_ports ports;
    void (*changed)(void *context);
    void *context;
    table holders;
    int64_t step_due_us;
    uint64_t wanted;
    uint64_t held;
    int64_t held_moment_ms; /* the copy has every change from before then */
};

#define EACH_HOLDER(each, self)                                              \
    for (holder * (each) = holder_at(table_first(&(self)->holders)); (each); \
         (each) = holder_at(table_next(&(each)->entry)))

static holder *holder_at(table_entry *entry)
{
    return entry ? CONTAINER_OF(entry, holder, entry) : NULL;
}

static node *node_of(const mirror *self, const holder *each)
{
    return members_find(self->ports.map, each->node_id);
}

static void on_holder_change(void *context)
{
    mirror *self = context;
    self->step_due_us = 0;
    self->changed(self->context);
}

mirror *mirror_new(cluster_map *map, store *source, loop *events, rpc *calls,
                   void (*changed)(void *context), void *context)
{
    mirror *self = memory_new(sizeof *self);
    *self =
        (mirror){{map, source, events, calls, work_pool_new("mirror", 1), on_holder_change, self},
                 changed,
                 context,
                 .held_moment_ms = clock_wall_ms()};
    return self;
}

static void remove_holder(mirror *self, holder *leaving)
{
    table_remove(&self->holders, &leaving->entry);
    holder_destroy(leaving);
}

void mirror_destroy(mirror **self)
{
    if (!*self)
        return;
    work_pool_destroy(&(*self)->ports.framing);
    for (holder *each; (each = holder_at(table_first(&(*self)->holders)));)
        remove_holder(*self, each);
    free(*self);
    *self = NULL;
}

/* ---- Choosing the nodes ---------------------------------------------------------------------- */

static void follow_members(mirror *self)
{
    self->ports.datanodes = 0;
    EACH_NODE (member, self->ports.map) {
        self->ports.datanodes += !member->dead;
        if (table_find(&self->holders, table_key(&member->id)))
            continue;
        holder *added = holder_new(&self->ports, member->id);
        table_add(&self->holders, &added->entry, table_key(&added->node_id));
    }
    for (holder *each = holder_at(table_first(&self->holders)), *next; each; each = next) {
        next = holder_at(table_next(&each->entry));
        holder_watch(each, node_of(self, each));
        if (!node_of(self, each) && !holder_is_busy(each))
            remove_holder(self, each);
    }
}

/* Lower is better. A node that keeps failing is used only for want of another. */
static uint64_t drawback(const holder *each, const node *member, const node_set *others)
{
    bool failing = each->failure.status != SHOAL_OK;
    uint64_t rank = (uint64_t)member->draining << 2 | (uint64_t)failing << 1 | !each->restorable;
    return (rank << 16 | placement_overlap(member, others)) << 8 | member->fullest_disk_percent;
}

static holder *best_candidate(const mirror *self, const node_set *chosen)
{
    holder *best = NULL;
    uint64_t least = UINT64_MAX;
    EACH_HOLDER (each, self) {
        if (!each->known || each->chosen)
            continue;
        uint64_t cost = drawback(each, node_of(self, each), chosen);
        best = cost < least ? each : best;
        least = MIN(least, cost);
    }
    return best;
}

/* Whether a node that already has a copy may be about to say so. */
static bool awaits_news(const mirror *self)
{
    const cluster_map *map = self->ports.map;
    if (table_count(&map->nodes) <= map->settings->replicas)
        return false;
    bool awaits = map->late_count > 0;
    EACH_HOLDER (each, self)
        awaits |= !each->known && holder_is_busy(each) && each->failure.status == SHOAL_OK &&
                  map->now_us - each->up_since_us < US_PER_S;
    return awaits;
}

static void choose(mirror *self)
{
    node_set chosen = {0};
    EACH_HOLDER (each, self) {
        each->chosen = each->chosen && each->known && !node_of(self, each)->draining;
        if (each->chosen)
            node_set_add(&chosen, node_of(self, each));
    }
    for (holder *next; chosen.count < self->ports.map->settings->replicas;) {
        if (!(next = best_candidate(self, &chosen)) || (!next->restorable && awaits_news(self)))
            return;
        next->chosen = true;
        node_set_add(&chosen, node_of(self, next));
    }
}

/* ---- How far it has got ---------------------------------------------------------------------- */

static bool counts(const holder *each)
{
    return each->chosen && each->restorable;
}

static uint32_t copies_through(const mirror *self, uint64_t batch_number)
{
    uint32_t copies = 0;
    EACH_HOLDER (each, self)
        copies += counts(each) && each->through >= batch_number;
    return copies;
}

static void take_stock(mirror *self)
{
    const cluster_map *map = self->ports.map;
    uint64_t usable = 0;
    EACH_NODE (member, map)
        usable += member->up && member->disks > 0;
    uint64_t needed = MIN(map->settings->min_replicas, usable);
    uint64_t latest = store_batch_number(self->ports.source);
    uint64_t oldest = latest;
    uint64_t fed = 0;
    EACH_HOLDER (each, self) {
        if (counts(each) && each->through > self->held &&
            copies_through(self, each->through) >= needed) {
            self->held = each->through;
            self->held_moment_ms = MAX(self->held_moment_ms, each->moment_ms);
        }
        fed += each->chosen;
        oldest = each->chosen ? MIN(oldest, each->through) : oldest;
    }
    if (self->held >= latest)
        self->held_moment_ms = clock_wall_ms();
    /* A node that is away and has no stand-in may yet return in time to catch up. */
    if (fed >= MIN(map->settings->replicas, self->ports.datanodes) && fed > 0)
        backlog_trim(store_backlog(self->ports.source), oldest);
}

void mirror_step(mirror *self, uint64_t wanted)
{
    const cluster_map *map = self->ports.map;
    if (!history_is_trusted(&map->history) || !map->history.epoch_is_saved ||
        (map->now_us < self->step_due_us && wanted <= self->wanted))
        return;
    self->step_due_us = map->now_us + STEP_EVERY_US;
    self->wanted = wanted;
    follow_members(self);
    choose(self);
    EACH_HOLDER (each, self) {
        if (each->chosen)
            holder_feed(each, each->through < wanted);
        else if (copies_through(self, each->through) >= map->settings->replicas)
            holder_release(each);
    }
    take_stock(self);
}

uint64_t mirror_held(const mirror *self)
{
    return self->held;
}

bool mirror_owes(const mirror *self, uint64_t batch_number)
{
    EACH_HOLDER (each, self)
        if (counts(each) && each->through < batch_number && each->failure.status == SHOAL_OK)
            return history_is_trusted(&self->ports.map->history);
    return false;
}

/* ---- Status ---------------------------------------------------------------------------------- */

static char *explain_lag(const mirror *self, uint64_t lag_ms)
{
    short_text lag = text_duration(lag_ms);
    EACH_HOLDER (each, self)
        if (each->failure.status != SHOAL_OK && node_of(self, each))
            return memory_format("the copy of the metadata is %s behind: DataNode %s: %s", lag.text,
                                 text_quote(bytes_of(node_of(self, each)->name)).text,
                                 each->failure.message);
    return memory_format("the copy of the metadata is %s behind, so that much would be lost with "
                         "the NameNode's disk",
                         lag.text);
}

void mirror_describe(const mirror *self, arena *memory, cluster_status *status)
{
    const cluster_map *map = self->ports.map;
    if (!history_is_trusted(&map->history) || table_count(&map->nodes) == 0)
        return;
    status->metadata_copies = copies_through(self, 0);
    if (self->held < store_batch_number(self->ports.source))
        status->metadata_lag_ms = (uint64_t)MAX(clock_wall_ms() - self->held_moment_ms, 1);

    char *problem = NULL;
    EACH_HOLDER (each, self)
        if (!problem && each->chosen && holder_slice_failure(each))
            problem =
                memory_format("cannot copy the metadata: %s", holder_slice_failure(each)->message);
    if (!problem && status->metadata_lag_ms > LAG_ALARM_MS)
        problem = explain_lag(self, status->metadata_lag_ms);
    status->metadata_problem = arena_copy(memory, bytes_of(problem));
    free(problem);
}

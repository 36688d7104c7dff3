#include "nodes/namenode/cluster/cluster_map.h"

#include "nodes/namenode/cluster/audit.h"
#include "nodes/namenode/cluster/balance.h"
#include "nodes/namenode/cluster/healing.h"
#include "nodes/namenode/cluster/members.h"
#include "nodes/namenode/cluster/node_orders.h"
#include "nodes/namenode/cluster/nonmembers.h"
#include "nodes/namenode/cluster/open_volumes.h"
#include "nodes/namenode/cluster/placement.h"
#include "nodes/namenode/cluster/tracker.h"
#include "nodes/namenode/cluster/volume_health.h"

#include <stdlib.h>

/* Heartbeats and leases get their turn after this many. */
enum { STEP_REVIEWS_MAX = 2000 };

#define SWEEP_MAX_US (250 * US_PER_MS)
#define STALL_MIN_US (250 * US_PER_MS)

cluster_map *cluster_map_new(const cluster_settings *settings, const char *data_dir,
                             const cluster_map_ports *ports, uint64_t seed, int64_t now_us)
{
    cluster_map *self = memory_new(sizeof *self);
    self->settings = settings;
    self->data_dir = data_dir;
    self->ports = *ports;
    self->random.state = seed;
    self->now_us = now_us;
    self->sweep_us = NEVER;
    arena_init(&self->scratch, 4096);
    TAILQ_INIT(&self->touched);
    TAILQ_INIT(&self->homeless);
    TAILQ_INIT(&self->ready);
    TAILQ_INIT(&self->open_volumes);
    return self;
}

void cluster_map_start(cluster_map *self)
{
    self->started_us = self->sweep_us = self->totals.idle_us = self->now_us;
    history_begin_epoch(self);
    members_start(self);
    open_volumes_inherit(self);
}

void cluster_map_destroy(cluster_map **self)
{
    cluster_map *map = *self;
    if (!map)
        return;
    EACH_NODE (member, map)
        node_orders_cancel(map, member);
    for (table_entry *entry; (entry = table_first(&map->volumes));)
        tracker_remove_volume(map, CONTAINER_OF(entry, volume, entry));
    for (node *member; (member = members_first(map));)
        members_remove(map, member);
    nonmembers_expire(map, NEVER);
    audit_expire(map, NEVER);
    records_free(&map->log);
    history_free(&map->history);
    volume_timers_free(&map->timers);
    arena_free(&map->scratch);
    free(map);
    *self = NULL;
}

uint64_t cluster_map_new_id(cluster_map *self)
{
    return 1 + prng_below(&self->random, INT64_MAX);
}

void cluster_map_set_time(cluster_map *self, int64_t now_us)
{
    /* Our own absence says nothing about the nodes. */
    int64_t overdue_us = now_us - MAX(self->sweep_us, self->now_us);
    self->now_us = now_us;
    if (overdue_us > STALL_MIN_US) {
        self->stalled_us = now_us;
        self->started_us += overdue_us;
        members_excuse(self, overdue_us);
    }
}

void cluster_map_observe(cluster_map *self, uint64_t volume_id, const live_summary *summary)
{
    volume *subject = tracker_find(self, volume_id);
    if (!subject)
        return;
    subject->live = *summary;
    subject->live_changed_us = self->now_us;
    tracker_touch(self, subject);
}

/* `turn` is the node whose queue the volume has reached the front of, or NULL. */
static void review(cluster_map *self, volume *subject, node *turn)
{
    tracker_enqueue(subject, NULL);
    volume_timers_remove(&self->timers, subject);
    if (subject->state < VOLUME_SEALED)
        open_volumes_review(self, subject);
    else if (volume_is_saved(subject))
        healing_review(self, subject, turn);
    if (subject->dirty && !subject->saving)
        records_save_volume(self, subject);
    volume_health_account(self, subject);
    if (subject->state == VOLUME_GONE && !subject->replicas && volume_is_saved(subject))
        tracker_remove_volume(self, subject);
    arena_clear(&self->scratch);
}

static void sweep(cluster_map *self)
{
    self->sweep_us = self->now_us + MIN(us_of_ms(self->settings->heartbeat_ms), SWEEP_MAX_US);
    history_review(self);
    members_sweep(self);
    nonmembers_expire(self, self->now_us);
    audit_expire(self, self->now_us);
    bool was_short = self->space_is_short;
    self->space_is_short = placement_space_is_short(self);
    self->open_volumes_stale = true;
    if (self->space_is_short && !was_short)
        open_volumes_touch_all(self);
}

/* Only when every touched volume has been queued can the most pressing be told from the rest. */
static void take_turns(cluster_map *self, size_t budget)
{
    for (node *member; budget && TAILQ_EMPTY(&self->touched); budget--) {
        if (!(member = TAILQ_FIRST(&self->ready)))
            return;
        volume *next = node_orders_next_turn(self, member);
        if (next)
            review(self, next, member);
    }
}

int64_t cluster_map_step(cluster_map *self)
{
    if (self->now_us >= self->sweep_us)
        sweep(self);
    bool serving = history_is_trusted(&self->history);
    if (serving) {
        if (self->open_volumes_stale)
            open_volumes_tend(self);
        if (self->now_us >= self->balance_us && TAILQ_EMPTY(&self->touched))
            balance_round(self);
        for (volume *due; (due = volume_timers_take(&self->timers, self->now_us));)
            tracker_touch(self, due);
        size_t budget = STEP_REVIEWS_MAX;
        for (; budget && !TAILQ_EMPTY(&self->touched); budget--)
            review(self, TAILQ_FIRST(&self->touched), NULL);
        take_turns(self, budget);
    }
    records_flush(self);

    if (!serving)
        return self->sweep_us;
    if (self->open_volumes_stale || !TAILQ_EMPTY(&self->touched) || !TAILQ_EMPTY(&self->ready))
        return self->now_us;
    return MIN(self->sweep_us, volume_timers_next_us(&self->timers));
}

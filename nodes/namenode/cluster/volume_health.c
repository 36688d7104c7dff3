#include "nodes/namenode/cluster/volume_health.h"

#include "nodes/namenode/cluster/node_orders.h"
#include "nodes/namenode/cluster/tracker.h"

enum {
    RECORD_OVERHEAD_BYTES = 32, /* roughly, so that many tiny dead chunks count too */
    WASTE_DIVISOR = 5,          /* 1.2 times the live bytes leaves a tenth for that overhead */
    SHORT_WASTE_DIVISOR = 50,
};

volume_health volume_health_of(const volume *subject)
{
    volume_health found = {0};
    EACH_REPLICA (copy, subject) {
        found.listed += copy->listed;
        found.readable += replica_is_readable(copy);
        found.whole += replica_counts(copy);
        found.staying += replica_counts(copy) && replica_is_staying(copy);
        found.busy |= copy->order != NULL;
    }
    return found;
}

uint64_t volume_health_waste_bytes(const replica *copy)
{
    const live_summary *live = &copy->volume->live;
    uint64_t needed = live->bytes + (uint64_t)live->slots * RECORD_OVERHEAD_BYTES;
    uint64_t stored = copy->chunk_bytes + (uint64_t)copy->chunks * RECORD_OVERHEAD_BYTES;
    uint64_t waste = stored - MIN(stored, needed);
    /* On a node that is nearly full, even a little is worth the rewriting. */
    bool cramped = copy->node->free_bytes < copy->node->used_bytes / 16;
    return waste > needed / (cramped ? SHORT_WASTE_DIVISOR : WASTE_DIVISOR) ? waste : 0;
}

/* Clears in `slots` what `mask` lacks, and says whether any is left. */
static bool intersect(bytes slots, bytes mask)
{
    uint8_t *bits = (uint8_t *)slots.data;
    bool any = false;
    for (size_t i = 0; i < slots.size; i++) {
        bits[i] &= i < mask.size ? mask.data[i] : 0;
        any |= bits[i] != 0;
    }
    return any;
}

bool volume_health_lacks_live_slot(cluster_map *map, const replica *copy)
{
    bytes live;
    return map->ports.live_slots(map->ports.context, copy->volume->id, &map->scratch, &live,
                                 NULL) != SHOAL_OK ||
           intersect(live, copy->missing);
}

/* False if some copy that is up is not known to lack anything. */
static bool may_have_lost(const volume *subject)
{
    bool readable = false;
    bool partial = false; /* and so the strays have been asked for what it lacks */
    EACH_REPLICA (copy, subject) {
        if (!replica_is_readable(copy))
            continue;
        if (copy->listed && copy->state != REPLICA_PARTIAL)
            return false;
        readable = true;
        partial |= copy->state == REPLICA_PARTIAL;
    }
    return subject->live.slots > 0 && (partial || !readable);
}

shoal_status volume_health_lost_slots(cluster_map *map, const volume *subject, arena *memory,
                                      bytes *out, shoal_error *error)
{
    *out = bytes_at(NULL, 0);
    if (!may_have_lost(subject))
        return SHOAL_OK;
    bytes lost;
    shoal_status status =
        map->ports.live_slots(map->ports.context, subject->id, memory, &lost, error);
    if (status != SHOAL_OK)
        return status;
    EACH_REPLICA (copy, subject)
        if (copy->node->up && copy->state == REPLICA_PARTIAL && !intersect(lost, copy->missing))
            return SHOAL_OK;
    *out = lost;
    return SHOAL_OK;
}

static bool is_missing(cluster_map *map, const volume *subject, const volume_health *found)
{
    if (!found->readable)
        return true;
    bytes lost;
    return volume_health_lost_slots(map, subject, &map->scratch, &lost, NULL) != SHOAL_OK ||
           lost.data;
}

static volume_condition condition_of(cluster_map *map, const volume *subject)
{
    volume_condition now = {.exists = subject->state != VOLUME_GONE};
    if (!now.exists || !subject->live.slots)
        return now;
    volume_health found = volume_health_of(subject);
    now.bytes = (uint32_t)MIN(subject->live.bytes, UINT32_MAX);
    now.short_of_copies = found.whole < map->settings->replicas;
    now.missing = is_missing(map, subject, &found);
    EACH_REPLICA (copy, subject) {
        bool hopeless = (now.missing && (copy->state == REPLICA_PARTIAL || !found.readable)) ||
                        !copy->node->disks;
        now.repairing |=
            copy->listed && copy->node->up && copy->state != REPLICA_WHOLE && !hopeless;
    }
    return now;
}

static void add_condition(cluster_map_totals *totals, const volume_condition *condition,
                          uint64_t sign)
{
    totals->volumes += sign * condition->exists;
    totals->short_of_copies += sign * condition->short_of_copies;
    totals->missing += sign * condition->missing;
    totals->repairing += sign * condition->repairing;
    totals->repairing_bytes += sign * condition->repairing * condition->bytes;
}

static uint64_t promised_bytes(const replica *copy)
{
    const volume *subject = copy->volume;
    uint64_t final_bytes = copy->listed && copy->suspect ? subject->live.bytes : 0;
    if (subject->while_open)
        final_bytes = subject->state == VOLUME_RETIRED ? subject->while_open->granted_bytes
                                                       : subject->while_open->size_bytes;
    return final_bytes - MIN(final_bytes, copy->chunk_bytes);
}

void volume_health_account(cluster_map *map, volume *subject)
{
    cluster_map_totals *totals = &map->totals;
    if (!totals->repairing) {
        totals->repaired_bytes = 0;
        totals->idle_us = map->now_us;
    }
    add_condition(totals, &subject->condition, UINT64_MAX);
    subject->condition = condition_of(map, subject);
    add_condition(totals, &subject->condition, 1);

    bool stuck = false;
    EACH_REPLICA (copy, subject) {
        tracker_charge(copy, copy->listed && !copy->leaving ? subject->live.bytes : 0,
                       promised_bytes(copy));
        stuck |= copy->node->up && copy->failures >= ORDER_FAILURES_STUCK;
    }
    if (!stuck)
        volume_health_clear_stuck(map, subject);
}

static stuck_repair *find_stuck(cluster_map *map, uint64_t volume_id)
{
    for (size_t i = 0; i < STUCK_MAX; i++)
        if (map->totals.stuck[i].volume == volume_id)
            return &map->totals.stuck[i];
    return NULL;
}

void volume_health_note_stuck(cluster_map *map, const volume *subject, const shoal_error *why)
{
    stuck_repair *entry = find_stuck(map, subject->id);
    if (entry || (entry = find_stuck(map, 0)))
        *entry = (stuck_repair){subject->id, *why};
}

void volume_health_clear_stuck(cluster_map *map, const volume *subject)
{
    stuck_repair *entry = find_stuck(map, subject->id);
    if (entry)
        entry->volume = 0;
}

#include "nodes/namenode/cluster/open_volumes.h"

#include "nodes/namenode/cluster/members.h"
#include "nodes/namenode/cluster/node_orders.h"
#include "nodes/namenode/cluster/tracker.h"
#include "nodes/namenode/cluster/volume_health.h"

#include <stdlib.h>

enum {
    OPEN_VOLUMES_WANTED_MAX = 256,
    VOLUMES_PER_DISK_MIN = 32,  /* so that compacting one needs little spare room */
    IDLE_WASTE_MIN = 256 << 10, /* less is not worth the extra volume that sealing makes */
    BUSY_WASTE_DIVISOR = 4,
};

static open_volume *add_open_volume(cluster_map *map, volume *subject)
{
    open_volume *self = memory_new(sizeof *self);
    self->volume = subject;
    EACH_REPLICA (copy, subject)
        self->width++;
    subject->while_open = self;
    TAILQ_INSERT_TAIL(&map->open_volumes, self, link);
    tracker_touch(map, subject);
    return self;
}

void open_volumes_extend(const cluster_map *map, open_volume *self)
{
    /* Half as long again, for the last writes to be committed. */
    self->leased_until_us = map->now_us + us_of_ms(map->settings->lease_ms) * 3 / 2;
}

void open_volumes_inherit(cluster_map *map)
{
    for (table_entry *entry = table_first(&map->volumes); entry; entry = table_next(entry)) {
        volume *subject = CONTAINER_OF(entry, volume, entry);
        if (!subject->live.open)
            continue;
        subject->state = VOLUME_RETIRED;
        open_volumes_extend(map, add_open_volume(map, subject));
    }
}

size_t open_volumes_wanted(const cluster_map *map)
{
    size_t disks = 0;
    EACH_NODE (member, map)
        disks += placement_may_use(member) ? member->disks : 0;
    return MAX(1, MIN(disks / map->settings->replicas, OPEN_VOLUMES_WANTED_MAX));
}

static placement_request request_without(const node_set *avoid)
{
    return (placement_request){.avoid = avoid ? *avoid : (node_set){.count = 0},
                               .size_bytes = PLACEMENT_ROOM_MIN};
}

uint32_t open_volumes_width(const cluster_map *map, const node_set *avoid)
{
    placement_request request = request_without(avoid);
    return placement_width(map, &request);
}

open_volume *open_volumes_open(cluster_map *map, const node_set *avoid)
{
    volume *subject = tracker_add_volume(map, cluster_map_new_id(map), VOLUME_OPENING);
    placement_request request = request_without(avoid);
    uint64_t size_bytes = map->settings->volume_size_bytes;
    while (request.beside.count < map->settings->replicas) {
        bool crowded;
        node *holder = placement_choose(map, &request, &crowded);
        if (!holder)
            break;
        node_set_add(&request.beside, holder);
        tracker_place_replica(map, subject, holder);
        size_bytes = MIN(size_bytes, holder->total_bytes / holder->disks / VOLUMES_PER_DISK_MIN);
        size_bytes = MIN(size_bytes, placement_room(holder) / 2);
    }
    open_volume *self = add_open_volume(map, subject);
    self->size_bytes = MAX(size_bytes, CHUNK_MAX);
    self->slots = (uint32_t)map->settings->volume_slots;
    volume_health_account(map, subject); /* so that the next choice sees the room as taken */
    return self;
}

void open_volumes_retire(cluster_map *map, volume *subject)
{
    if (subject->state >= VOLUME_RETIRED)
        return;
    subject->state = VOLUME_RETIRED;
    map->open_volumes_stale = true;
    tracker_touch(map, subject);
}

void open_volumes_seal(cluster_map *map, volume *subject)
{
    if (!subject->while_open)
        return;
    TAILQ_REMOVE(&map->open_volumes, subject->while_open, link);
    free(subject->while_open);
    subject->while_open = NULL;
    subject->state = VOLUME_SEALED;
    map->open_volumes_stale = true;
    tracker_change(map, subject);
}

void open_volumes_touch_all(cluster_map *map)
{
    open_volume *each;
    TAILQ_FOREACH (each, &map->open_volumes, link)
        tracker_touch(map, each->volume);
}

/* Once writers have somewhere better to go, so that the missing copies can be made. */
static void seal_narrow(cluster_map *map)
{
    uint32_t widest = 0;
    open_volume *each;
    TAILQ_FOREACH (each, &map->open_volumes, link)
        if (each->volume->state == VOLUME_OPEN && open_volumes_is_sound(each->volume))
            widest = MAX(widest, each->width);
    each = TAILQ_FIRST(&map->open_volumes);
    for (open_volume *next; each; each = next) {
        next = TAILQ_NEXT(each, link);
        if (each->width < widest && map->now_us >= each->spared_until_us)
            open_volumes_seal(map, each->volume);
    }
}

static bool is_fresh(const open_volume *self, uint32_t width)
{
    return self->volume->state <= VOLUME_OPEN && self->width >= width &&
           self->granted_bytes <= self->size_bytes / 2 && self->granted_slots <= self->slots / 2;
}

void open_volumes_tend(cluster_map *map)
{
    seal_narrow(map);
    map->open_volumes_stale = false;
    uint32_t width = open_volumes_width(map, NULL);
    if (width < map->settings->min_replicas ||
        (width < map->settings->replicas && members_is_settling(map)))
        return;
    size_t fresh = 0;
    open_volume *each;
    TAILQ_FOREACH (each, &map->open_volumes, link)
        fresh += is_fresh(each, width);
    for (size_t wanted = open_volumes_wanted(map); fresh < wanted; fresh++)
        if (open_volumes_width(map, NULL) == width)
            open_volumes_open(map, NULL);
}

bool open_volumes_is_sound(const volume *subject)
{
    uint32_t sound = 0;
    EACH_REPLICA (copy, subject) {
        const node *holder = copy->node;
        bool takes_writes = subject->state == VOLUME_OPENING
                                ? !copy->suspect && !copy->failures
                                : copy->state == REPLICA_WHOLE && copy->verify != VERIFY_NOW;
        sound += copy->listed && takes_writes && (holder->up || holder->late) && !holder->draining;
    }
    return sound == subject->while_open->width;
}

static void go_on_opening(cluster_map *map, volume *subject)
{
    bool ready = true;
    EACH_REPLICA (copy, subject) {
        if (!copy->listed || copy->state == REPLICA_WHOLE)
            continue;
        ready = false;
        if (map->now_us < copy->retry_us)
            volume_timers_add(&map->timers, subject, copy->retry_us);
        else if (!copy->order && volume_is_saved(subject))
            node_orders_open(map, copy);
    }
    if (ready) {
        subject->state = VOLUME_OPEN;
        map->open_volumes_stale = true;
    }
}

/* While it has leases, some of what looks dead is about to be committed. */
static bool is_worth_compacting(const cluster_map *map, const volume *subject)
{
    const open_volume *self = subject->while_open;
    uint64_t least_bytes = subject->live.slots ? IDLE_WASTE_MIN : 1;
    if (map->now_us < self->leased_until_us)
        least_bytes = MAX(self->size_bytes / BUSY_WASTE_DIVISOR, 64 * (uint64_t)CHUNK_MAX);
    EACH_REPLICA (copy, subject)
        if (volume_health_waste_bytes(copy) >= least_bytes)
            return true;
    return false;
}

void open_volumes_review(cluster_map *map, volume *subject)
{
    open_volume *self = subject->while_open;
    if (!open_volumes_is_sound(subject)) {
        open_volumes_seal(map, subject);
        return;
    }
    if (subject->state == VOLUME_OPENING) {
        go_on_opening(map, subject);
        return;
    }
    if (!subject->live.slots)
        subject->scrubbed_us = map->now_us;
    int64_t scrub_us = subject->scrubbed_us + us_of_ms(map->settings->scrub_period_ms);
    if (is_worth_compacting(map, subject) || map->now_us >= scrub_us)
        open_volumes_retire(map, subject);

    if (map->now_us < self->leased_until_us) {
        volume_timers_add(&map->timers, subject, self->leased_until_us);
    } else if (subject->state == VOLUME_RETIRED) {
        open_volumes_seal(map, subject);
    } else {
        /* The leases have ended, so the bytes that they did not use can be granted again. */
        uint64_t used_bytes = subject->live.bytes;
        EACH_REPLICA (copy, subject)
            used_bytes = MAX(used_bytes, copy->chunk_bytes);
        self->granted_bytes = MIN(used_bytes, self->size_bytes);
        volume_timers_add(&map->timers, subject, scrub_us);
    }
}

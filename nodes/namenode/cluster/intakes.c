#include "nodes/namenode/cluster/intakes.h"

#include "nodes/namenode/cluster/errands.h"
#include "nodes/namenode/cluster/roster.h"
#include "nodes/namenode/cluster/survey.h"
#include "nodes/namenode/cluster/tracker.h"

#include <stdlib.h>

enum {
    INTAKES_WANTED_MAX = 256,
    VOLUMES_PER_DISK_MIN = 32,  /* so that compacting one needs little spare room */
    IDLE_WASTE_MIN = 256 << 10, /* less is not worth the extra volume that sealing makes */
    BUSY_WASTE_DIVISOR = 4,
};

static intake *add_intake(atlas *map, volume *subject)
{
    intake *self = memory_new(sizeof *self);
    self->volume = subject;
    EACH_REPLICA (copy, subject)
        self->width++;
    subject->intake = self;
    TAILQ_INSERT_TAIL(&map->intakes, self, link);
    tracker_touch(map, subject);
    return self;
}

void intakes_extend(const atlas *map, intake *self)
{
    /* Half as long again, for the last writes to be committed. */
    self->leased_until_us = map->now_us + us_of_ms(map->settings->lease_ms) * 3 / 2;
}

void intakes_inherit(atlas *map)
{
    for (table_entry *entry = table_first(&map->volumes); entry; entry = table_next(entry)) {
        volume *subject = CONTAINER_OF(entry, volume, entry);
        if (!subject->live.open)
            continue;
        subject->state = VOLUME_RETIRED;
        intakes_extend(map, add_intake(map, subject));
    }
}

size_t intakes_wanted(const atlas *map)
{
    size_t disks = 0;
    EACH_NODE (member, map)
        disks += placement_may_use(member) ? member->disks : 0;
    return MAX(1, MIN(disks / map->settings->replicas, INTAKES_WANTED_MAX));
}

static placement_request request_without(const node_set *avoid)
{
    return (placement_request){.avoid = avoid ? *avoid : (node_set){.count = 0},
                               .size_bytes = PLACEMENT_ROOM_MIN};
}

uint32_t intakes_width(const atlas *map, const node_set *avoid)
{
    placement_request request = request_without(avoid);
    return placement_width(map, &request);
}

intake *intakes_open(atlas *map, const node_set *avoid)
{
    volume *subject = tracker_add_volume(map, atlas_new_id(map), VOLUME_OPENING);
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
    intake *self = add_intake(map, subject);
    self->size_bytes = MAX(size_bytes, CHUNK_MAX);
    self->slots = (uint32_t)map->settings->volume_slots;
    survey_account(map, subject); /* so that the next choice sees the room as taken */
    return self;
}

void intakes_retire(atlas *map, volume *subject)
{
    if (subject->state >= VOLUME_RETIRED)
        return;
    subject->state = VOLUME_RETIRED;
    map->intakes_stale = true;
    tracker_touch(map, subject);
}

void intakes_seal(atlas *map, volume *subject)
{
    if (!subject->intake)
        return;
    TAILQ_REMOVE(&map->intakes, subject->intake, link);
    free(subject->intake);
    subject->intake = NULL;
    subject->state = VOLUME_SEALED;
    map->intakes_stale = true;
    tracker_change(map, subject);
}

void intakes_touch_all(atlas *map)
{
    intake *each;
    TAILQ_FOREACH (each, &map->intakes, link)
        tracker_touch(map, each->volume);
}

/* Once writers have somewhere better to go, so that the missing copies can be made. */
static void seal_narrow(atlas *map)
{
    uint32_t widest = 0;
    intake *each;
    TAILQ_FOREACH (each, &map->intakes, link)
        if (each->volume->state == VOLUME_OPEN && intakes_is_sound(each->volume))
            widest = MAX(widest, each->width);
    each = TAILQ_FIRST(&map->intakes);
    for (intake *next; each; each = next) {
        next = TAILQ_NEXT(each, link);
        if (each->width < widest && map->now_us >= each->spared_until_us)
            intakes_seal(map, each->volume);
    }
}

static bool is_fresh(const intake *self, uint32_t width)
{
    return self->volume->state <= VOLUME_OPEN && self->width >= width &&
           self->granted_bytes <= self->size_bytes / 2 && self->granted_slots <= self->slots / 2;
}

void intakes_tend(atlas *map)
{
    seal_narrow(map);
    map->intakes_stale = false;
    uint32_t width = intakes_width(map, NULL);
    if (width < map->settings->min_replicas ||
        (width < map->settings->replicas && roster_is_settling(map)))
        return;
    size_t fresh = 0;
    intake *each;
    TAILQ_FOREACH (each, &map->intakes, link)
        fresh += is_fresh(each, width);
    for (size_t wanted = intakes_wanted(map); fresh < wanted; fresh++)
        if (intakes_width(map, NULL) == width)
            intakes_open(map, NULL);
}

bool intakes_is_sound(const volume *subject)
{
    uint32_t sound = 0;
    EACH_REPLICA (copy, subject) {
        const node *holder = copy->node;
        bool takes_writes = subject->state == VOLUME_OPENING
                                ? !copy->suspect && !copy->failures
                                : copy->state == REPLICA_WHOLE && copy->verify != VERIFY_NOW;
        sound += copy->listed && takes_writes && (holder->up || holder->late) && !holder->draining;
    }
    return sound == subject->intake->width;
}

static void go_on_opening(atlas *map, volume *subject)
{
    bool ready = true;
    EACH_REPLICA (copy, subject) {
        if (!copy->listed || copy->state == REPLICA_WHOLE)
            continue;
        ready = false;
        if (map->now_us < copy->retry_us)
            agenda_add(&map->agenda, subject, copy->retry_us);
        else if (!copy->errand && volume_is_saved(subject))
            errands_open(map, copy);
    }
    if (ready) {
        subject->state = VOLUME_OPEN;
        map->intakes_stale = true;
    }
}

/* While it has leases, some of what looks dead is about to be committed. */
static bool is_worth_compacting(const atlas *map, const volume *subject)
{
    const intake *self = subject->intake;
    uint64_t least_bytes = subject->live.slots ? IDLE_WASTE_MIN : 1;
    if (map->now_us < self->leased_until_us)
        least_bytes = MAX(self->size_bytes / BUSY_WASTE_DIVISOR, 64 * (uint64_t)CHUNK_MAX);
    EACH_REPLICA (copy, subject)
        if (survey_waste_bytes(copy) >= least_bytes)
            return true;
    return false;
}

void intakes_review(atlas *map, volume *subject)
{
    intake *self = subject->intake;
    if (!intakes_is_sound(subject)) {
        intakes_seal(map, subject);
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
        intakes_retire(map, subject);

    if (map->now_us < self->leased_until_us) {
        agenda_add(&map->agenda, subject, self->leased_until_us);
    } else if (subject->state == VOLUME_RETIRED) {
        intakes_seal(map, subject);
    } else {
        /* The leases have ended, so the bytes that they did not use can be granted again. */
        uint64_t used_bytes = subject->live.bytes;
        EACH_REPLICA (copy, subject)
            used_bytes = MAX(used_bytes, copy->chunk_bytes);
        self->granted_bytes = MIN(used_bytes, self->size_bytes);
        agenda_add(&map->agenda, subject, scrub_us);
    }
}

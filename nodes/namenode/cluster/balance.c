#include "nodes/namenode/cluster/balance.h"

#include "nodes/namenode/cluster/members.h"
#include "nodes/namenode/cluster/placement.h"
#include "nodes/namenode/cluster/tracker.h"
#include "nodes/namenode/cluster/volume_health.h"

#include <stdlib.h>

enum {
    TARGETS_PER_ROUND = 16,
    SOURCES_PER_TARGET = 8,
    VOLUMES_PER_SOURCE = 64,
    ARRIVING_MAX = 2, /* so that the next move is ready when one ends */
};

/* A node is left alone once it has this much of the average load. */
#define FAIR_SHARE 0.9

static bool is_worth_moving(const cluster_map *map, const replica *copy, const node *target)
{
    const volume *subject = copy->volume;
    volume_health found = volume_health_of(subject);
    if (subject->state != VOLUME_SEALED || !subject->live.slots || !copy->listed ||
        found.staying != map->settings->replicas || found.listed != found.staying ||
        placement_room(target) <= subject->live.bytes + PLACEMENT_ROOM_MIN)
        return false;

    node_set others = {0};
    EACH_REPLICA (other, subject) {
        if (other->node == target)
            return false;
        if (other != copy)
            node_set_add(&others, other->node);
    }
    /* The margin keeps a volume from being moved back. */
    int64_t size_bytes = (int64_t)subject->live.bytes;
    return placement_overlap(target, &others) <= placement_overlap(copy->node, &others) &&
           placement_load(target, size_bytes) <= placement_load(copy->node, -size_bytes / 2);
}

static bool move_one(cluster_map *map, node *source, node *target)
{
    for (size_t i = 0; i < MIN(source->replica_count, VOLUMES_PER_SOURCE); i++) {
        /* To the back, so that the next round looks at others. */
        replica *copy = TAILQ_FIRST(&source->replicas);
        TAILQ_REMOVE(&source->replicas, copy, node_link);
        TAILQ_INSERT_TAIL(&source->replicas, copy, node_link);
        if (is_worth_moving(map, copy, target)) {
            copy->leaving = true;
            tracker_charge(copy, 0, 0);
            tracker_place_replica(map, copy->volume, target);
            return true;
        }
    }
    return false;
}

typedef struct {
    node *member;
    double load;
} ranked_node;

static int by_load(const void *a, const void *b)
{
    double first = ((const ranked_node *)a)->load;
    double second = ((const ranked_node *)b)->load;
    return (first > second) - (first < second);
}

/* `ranking[rank]` is the target. The fullest node is tried first, then any that is fuller. */
static void feed(cluster_map *map, const ranked_node *ranking, size_t count, size_t rank)
{
    node *target = ranking[rank].member;
    for (size_t i = 0; i < SOURCES_PER_TARGET && target->arriving_count < ARRIVING_MAX; i++) {
        size_t below_top = i ? prng_below(&map->random, count - rank - 1) : 0;
        move_one(map, ranking[count - 1 - below_top].member, target);
    }
}

void balance_round(cluster_map *map)
{
    map->balance_us = map->now_us + us_of_ms(map->settings->tidy_after_ms);
    if (map->late_count)
        return;
    ranked_node *ranking = memory_new((map->up_count + 1) * sizeof *ranking);
    size_t count = 0;
    double loads = 0;
    EACH_NODE (member, map) {
        if (!placement_may_use(member))
            continue;
        ranking[count] = (ranked_node){member, placement_load(member, 0)};
        loads += ranking[count++].load;
    }
    qsort(ranking, count, sizeof *ranking, by_load);

    size_t fed = 0;
    for (size_t rank = 0; rank + 1 < count && fed < TARGETS_PER_ROUND; rank++) {
        const node *target = ranking[rank].member;
        if (ranking[rank].load >= FAIR_SHARE * loads / (double)count)
            break;
        if (target->arriving_count < ARRIVING_MAX && map->now_us >= target->shunned_until_us) {
            feed(map, ranking, count, rank);
            fed++;
        }
    }
    free(ranking);
}

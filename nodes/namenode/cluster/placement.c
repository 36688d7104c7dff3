#include "nodes/namenode/cluster/placement.h"

#include "nodes/namenode/cluster/members.h"

#include <limits.h>

enum { SHORT_SPACE_DIVISOR = 20 };

void node_set_add(node_set *self, node *member)
{
    if (self->count < COUNT_OF(self->items))
        self->items[self->count++] = member;
}

bool node_set_has(const node_set *self, const node *member)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->items[i] == member)
            return true;
    return false;
}

bool placement_may_use(const node *member)
{
    return member->up && !member->draining && member->disks > 0;
}

uint64_t placement_unpromised_bytes(const node *member)
{
    return member->free_bytes - MIN(member->free_bytes, member->promised_bytes);
}

uint64_t placement_room(const node *member)
{
    return MIN(placement_unpromised_bytes(member), member->largest_free_bytes);
}

unsigned placement_overlap(const node *member, const node_set *others)
{
    unsigned overlap = 0;
    for (size_t i = 0; i < others->count; i++) {
        const node *other = others->items[i];
        if (other == member)
            continue;
        overlap += other->rack_hash == member->rack_hash ? LISTED_MAX : 0;
        overlap += other->host_hash == member->host_hash;
    }
    return overlap;
}

double placement_load(const node *member, int64_t more_bytes)
{
    return ((double)member->held_bytes + (double)more_bytes) /
           ((double)member->used_bytes + (double)member->free_bytes + 1);
}

static bool is_candidate(const node *member, const placement_request *request)
{
    if (!placement_may_use(member) || node_set_has(&request->beside, member) ||
        node_set_has(&request->avoid, member))
        return false;
    if (request->existing)
        EACH_REPLICA (copy, request->existing)
            if (copy->node == member)
                return false;
    return true;
}

static bool has_room(const cluster_map *map, const node *member, const placement_request *request)
{
    return placement_room(member) > request->size_bytes && map->now_us >= member->shunned_until_us;
}

node *placement_choose(cluster_map *map, const placement_request *request, bool *crowded)
{
    node *chosen = NULL;
    unsigned least_overlap = UINT_MAX;
    uint64_t weights = 0;
    *crowded = false;
    EACH_NODE (member, map) {
        if (!is_candidate(member, request))
            continue;
        *crowded = true;
        unsigned overlap = placement_overlap(member, &request->beside);
        if (overlap > least_overlap || !has_room(map, member, request))
            continue;
        if (overlap < least_overlap)
            weights = 0;
        least_overlap = overlap;
        uint64_t weight = placement_unpromised_bytes(member) / CHUNK_MAX + 1;
        weights += weight;
        if (prng_below(&map->random, weights) < weight)
            chosen = member;
    }
    return chosen;
}

uint32_t placement_width(const cluster_map *map, const placement_request *request)
{
    uint32_t width = 0;
    EACH_NODE (member, map) {
        width += is_candidate(member, request) && has_room(map, member, request);
        if (width == map->settings->replicas)
            break;
    }
    return width;
}

bool placement_space_is_short(const cluster_map *map)
{
    uint64_t usable = 0;
    uint64_t roomy = 0;
    EACH_NODE (member, map) {
        if (!placement_may_use(member))
            continue;
        uint64_t low_bytes =
            MIN(member->total_bytes / SHORT_SPACE_DIVISOR, 2 * map->settings->volume_size_bytes);
        usable++;
        roomy += member->free_bytes > MAX(low_bytes, 4 * (uint64_t)PLACEMENT_ROOM_MIN);
    }
    return roomy < MIN(usable, map->settings->replicas);
}

#include "nodes/namenode/cluster/listing.h"

#include "nodes/namenode/cluster/node_orders.h"
#include "nodes/namenode/cluster/placement.h"
#include "nodes/namenode/cluster/tracker.h"

enum { FAILURES_HOPELESS = 12 }; /* which takes about a minute */

bool listing_can_fill(const replica *copy)
{
    EACH_REPLICA (other, copy->volume)
        if (other->node == copy->node && other->state != REPLICA_ABSENT)
            return false;
    return placement_may_use(copy->node) &&
           copy->node->largest_free_bytes > copy->volume->live.bytes;
}

static bool is_failing(const replica *copy)
{
    return copy->failures >= ORDER_FAILURES_STUCK && copy->state != REPLICA_WHOLE;
}

/* Whether it counts, or is expected to without a copy being made elsewhere. */
static bool is_prospect(const replica *copy, bool last_copy)
{
    const node *holder = copy->node;
    if (!replica_is_staying(copy))
        return false;
    if (!holder->up)
        return holder->late || (!holder->dead && !last_copy && copy->state != REPLICA_ABSENT);
    return !is_failing(copy) && (copy->state != REPLICA_ABSENT || listing_can_fill(copy));
}

/* The copy that adds least to safety, and of those the one on the fullest node. */
static replica *least_useful(const volume *subject)
{
    node_set holders = {0};
    EACH_REPLICA (copy, subject)
        if (copy->listed)
            node_set_add(&holders, copy->node);
    replica *worst = NULL;
    double worst_score = -1;
    EACH_REPLICA (copy, subject) {
        double score =
            2.0 * placement_overlap(copy->node, &holders) + placement_load(copy->node, 0);
        if (copy->listed && score > worst_score) {
            worst = copy;
            worst_score = score;
        }
    }
    return worst;
}

/* With enough replicas that stay, the others are not needed. */
static void delist_surplus(cluster_map *map, volume *subject, const volume_health *found)
{
    if (found->listed == found->staying) {
        tracker_delist(map, least_useful(subject));
        return;
    }
    EACH_REPLICA (copy, subject)
        if (copy->listed && !(replica_counts(copy) && replica_is_staying(copy)))
            tracker_delist(map, copy);
}

/* A replica that holds nothing, and that cannot be made or is no longer needed. One that keeps
 * failing stays, so that its back-off does, and so does one whose disk may only be unmounted. */
static replica *find_pointless(const cluster_map *map, volume *subject, bool last_copy)
{
    uint32_t present = 0;
    EACH_REPLICA (copy, subject)
        present += copy->state != REPLICA_ABSENT && is_prospect(copy, last_copy);
    EACH_REPLICA (copy, subject) {
        if (!copy->listed || copy->state != REPLICA_ABSENT)
            continue;
        bool awaits_disk = copy->lost && !copy->node->disks && !copy->node->draining;
        bool stays = is_prospect(copy, last_copy) || awaits_disk ||
                     (is_failing(copy) && placement_may_use(copy->node));
        if (!stays || present >= map->settings->replicas)
            return copy;
    }
    return NULL;
}

/* Should the lost file come back, it must be a stray and not a twin that nobody can name. */
static bool rename_lost(cluster_map *map, volume *subject)
{
    bool renamed = false;
    EACH_REPLICA (copy, subject) {
        if (!copy->listed || !copy->lost || !listing_can_fill(copy))
            continue;
        copy->id = cluster_map_new_id(map);
        copy->lost = false;
        tracker_change(map, subject);
        renamed = true;
    }
    return renamed;
}

/* With no other node to go to, a file that cannot be mended has to make way for a new one. */
static bool delist_hopeless(cluster_map *map, volume *subject)
{
    EACH_REPLICA (copy, subject) {
        if (copy->listed && replica_is_readable(copy) && is_failing(copy) && copy->faulty &&
            copy->failures >= FAILURES_HOPELESS) {
            tracker_delist(map, copy);
            return true;
        }
    }
    return false;
}

static listing_verdict add_copy(cluster_map *map, volume *subject, const node_set *prospects)
{
    placement_request request = {
        .beside = *prospects, .existing = subject, .size_bytes = subject->live.bytes};
    bool crowded;
    node *holder = placement_choose(map, &request, &crowded);
    if (!holder)
        return crowded ? LISTING_CROWDED : LISTING_HOMELESS;
    tracker_place_replica(map, subject, holder);
    return LISTING_CHANGED;
}

/* A move whose target has let it down is given up. */
static bool stop_leaving(volume *subject)
{
    bool stopped = false;
    EACH_REPLICA (copy, subject) {
        stopped |= copy->leaving;
        copy->leaving = false;
    }
    return stopped;
}

listing_verdict listing_review(cluster_map *map, volume *subject, const volume_health *found)
{
    uint64_t wanted = map->settings->replicas;
    if (found->staying >= wanted) {
        if (found->listed == wanted)
            return LISTING_ENOUGH;
        delist_surplus(map, subject, found);
        return LISTING_CHANGED;
    }
    bool last_copy = found->readable == 1;
    replica *pointless = found->whole ? find_pointless(map, subject, last_copy) : NULL;
    if (pointless) {
        tracker_delist(map, pointless);
        return LISTING_CHANGED;
    }

    if (found->readable && rename_lost(map, subject))
        return LISTING_CHANGED;

    node_set prospects = {0};
    bool filling = false;
    EACH_REPLICA (copy, subject) {
        if (!is_prospect(copy, last_copy))
            continue;
        node_set_add(&prospects, copy->node);
        filling |= copy->state == REPLICA_ABSENT;
    }
    /* One at a time: when a last copy has been doubled, the rest can wait for dead_after again. */
    if (prospects.count >= wanted || filling || !found->readable)
        return LISTING_ENOUGH;
    if (stop_leaving(subject)) {
        tracker_touch(map, subject);
        return LISTING_CHANGED;
    }
    listing_verdict verdict =
        found->listed < LISTED_MAX ? add_copy(map, subject, &prospects) : LISTING_CROWDED;
    if (verdict == LISTING_HOMELESS && found->whole && delist_hopeless(map, subject))
        return LISTING_CHANGED;
    return verdict;
}

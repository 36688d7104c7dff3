#include "nodes/namenode/cluster/clients.h"

#include "nodes/namenode/cluster/members.h"
#include "nodes/namenode/cluster/node_orders.h"
#include "nodes/namenode/cluster/open_volumes.h"
#include "nodes/namenode/cluster/tracker.h"
#include "src/base/bitmap.h"

#include <inttypes.h>

enum { LEASES_PER_VOLUME_MIN = 4 };

#define FUSSY_US (2500 * US_PER_MS) /* a lease waits this long for a wider volume, */
#define WAIT_MAX_US (4 * US_PER_S)  /* and this long for any */
#define GRUDGE_US (10 * US_PER_S)
#define COMPLAINT_GAP_US US_PER_S

/* ---- Hints ----------------------------------------------------------------------------------- */

static node *up_node_at(const cluster_map *map, bytes address)
{
    EACH_NODE (member, map)
        if (member->up && bytes_equal(bytes_of(member->address), address))
            return member;
    return NULL;
}

static void look_into_failures(cluster_map *map, const lease_item *item)
{
    for (size_t i = 0; i < MIN(item->avoid_volumes.count, LISTED_MAX); i++) {
        volume *subject = tracker_find(map, item->avoid_volumes.items[i]);
        if (!subject || !subject->while_open)
            continue;
        open_volumes_retire(map, subject);
        EACH_REPLICA (copy, subject)
            node_orders_probe(map, copy->node);
    }
}

/* Once a volume is sealed we know what went wrong with it. */
static bool names_an_open_volume(const cluster_map *map, const lease_item *item)
{
    for (size_t i = 0; i < MIN(item->avoid_volumes.count, LISTED_MAX); i++) {
        const volume *subject = tracker_find(map, item->avoid_volumes.items[i]);
        if (subject && subject->while_open)
            return true;
    }
    return false;
}

static node_set nodes_to_avoid(const cluster_map *map, const lease_item *item)
{
    node_set avoid = {0};
    bool is_news = names_an_open_volume(map, item);
    for (size_t i = 0; i < MIN(item->avoid_nodes.count, LISTED_MAX); i++) {
        node *member = up_node_at(map, item->avoid_nodes.items[i]);
        /* A grudge from before the node came back should not cost the write a copy. */
        if (!member || (!is_news && map->now_us < member->up_since_us + GRUDGE_US))
            continue;
        node_set_add(&avoid, member);
        if (open_volumes_width(map, &avoid) < map->settings->min_replicas)
            avoid.count--;
    }
    return avoid;
}

/* ---- Leases ---------------------------------------------------------------------------------- */

typedef struct {
    node_set avoid;
    uint32_t width;
    uint64_t least_bytes;
} lease_need;

static bool suits(const open_volume *candidate, const lease_need *need)
{
    const volume *subject = candidate->volume;
    if (subject->state > VOLUME_OPEN || candidate->width < need->width ||
        !open_volumes_is_sound(subject))
        return false;
    EACH_REPLICA (copy, subject)
        if (node_set_has(&need->avoid, copy->node))
            return false;
    return true;
}

/* One of the oldest that suit, so that those opened ahead of need stay fresh. */
static open_volume *choose_open_volume(cluster_map *map, const lease_need *need, bool *on_its_way)
{
    open_volume *chosen = NULL;
    size_t wanted = open_volumes_wanted(map);
    size_t seen = 0;
    open_volume *each;
    TAILQ_FOREACH (each, &map->open_volumes, link) {
        if (!suits(each, need))
            continue;
        if (each->volume->state == VOLUME_OPENING)
            *on_its_way = true;
        else if (each->granted_slots == each->slots ||
                 each->size_bytes - each->granted_bytes < need->least_bytes)
            open_volumes_retire(map, each->volume);
        else if (seen < wanted && prng_below(&map->random, ++seen) == 0)
            chosen = each;
    }
    return chosen;
}

static void grant(cluster_map *map, open_volume *source, const lease_item *item, arena *memory,
                  lease_result *out)
{
    uint64_t most_bytes = MAX(source->size_bytes / LEASES_PER_VOLUME_MIN, CHUNK_MAX);
    uint32_t most_slots = source->slots / LEASES_PER_VOLUME_MIN;
    lease terms = {
        .volume = source->volume->id,
        .first_slot = source->granted_slots,
        .slot_count =
            MIN(MIN(MAX(item->slots, 1), most_slots), source->slots - source->granted_slots),
        .budget_bytes =
            MIN(MIN(item->bytes, most_bytes), source->size_bytes - source->granted_bytes),
    };
    source->granted_slots += terms.slot_count;
    source->granted_bytes += terms.budget_bytes;
    open_volumes_extend(map, source);
    tracker_touch(map, source->volume);
    map->open_volumes_stale = true;

    uint8_t *token = arena_new(memory, LEASE_TOKEN_SIZE);
    lease_sign(&terms, &map->history.lease_key, token);
    *out = (lease_result){.lease = bytes_at(token, LEASE_TOKEN_SIZE),
                          .volume = terms.volume,
                          .first_slot = terms.first_slot,
                          .slots = terms.slot_count,
                          .bytes = terms.budget_bytes,
                          .valid_ms = map->settings->lease_ms,
                          .replicas = node_orders_listed_peers(source->volume, memory)};
}

static shoal_status explain_lack(const cluster_map *map, shoal_error *error)
{
    uint64_t usable = 0;
    uint64_t roomy = 0;
    EACH_NODE (member, map) {
        usable += placement_may_use(member);
        roomy += placement_may_use(member) && placement_room(member) > PLACEMENT_ROOM_MIN;
    }
    uint64_t needed = map->settings->min_replicas;
    if (usable < needed)
        return error_set(error, SHOAL_UNAVAILABLE,
                         "too few DataNodes are up: a write needs %" PRIu64 ", and %" PRIu64
                         " can take one",
                         needed, usable);
    if (roomy < needed)
        return error_set(error, SHOAL_NO_SPACE,
                         "the DataNodes are full: a write needs room on %" PRIu64
                         ", and there is room on %" PRIu64 ". Remove files or add a DataNode",
                         needed, roomy);
    return error_set(error, SHOAL_UNAVAILABLE,
                     "the DataNodes have failed to open a volume: see their logs");
}

static shoal_status explain_journal(const cluster_map *map, shoal_error *error)
{
    const shoal_error *failure = &map->log.failure;
    return error_set(error, failure->status == SHOAL_NO_SPACE ? SHOAL_NO_SPACE : SHOAL_UNAVAILABLE,
                     "the NameNode cannot write its journal: %s", failure->message);
}

static shoal_status find_open_volume(cluster_map *map, const lease_item *item, bool fussy,
                                     open_volume **out, shoal_error *error)
{
    const cluster_settings *settings = map->settings;
    lease_need need = {nodes_to_avoid(map, item), 0, MIN(MAX(item->bytes, 1), CHUNK_MAX)};
    uint32_t possible = open_volumes_width(map, &need.avoid);
    bool holding_out =
        fussy && possible < settings->replicas && !need.avoid.count && members_is_settling(map);
    need.width = holding_out ? (uint32_t)settings->replicas : fussy ? possible : 0;

    bool on_its_way = false;
    *out = choose_open_volume(map, &need, &on_its_way);
    if (*out)
        return SHOAL_OK;
    if (map->log.failure.status != SHOAL_OK)
        return explain_journal(map, error);
    if (on_its_way || holding_out)
        return SHOAL_BUSY;
    if (possible < settings->min_replicas)
        return explain_lack(map, error);
    open_volume *opened = open_volumes_open(map, &need.avoid);
    if (need.avoid.count)
        opened->spared_until_us = map->now_us + us_of_ms(settings->lease_ms);
    return SHOAL_BUSY;
}

shoal_status clients_lease(cluster_map *map, const lease_item *item, int64_t asked_us,
                           arena *memory, lease_result *out, shoal_error *error)
{
    shoal_status status = history_require_trust(&map->history, error);
    if (status != SHOAL_OK)
        return status;
    int64_t waited_us = map->now_us - asked_us;
    if (waited_us == 0)
        look_into_failures(map, item);
    open_volume *source;
    status = find_open_volume(map, item, waited_us < FUSSY_US, &source, error);
    if (status == SHOAL_OK)
        grant(map, source, item, memory, out);
    if (status == SHOAL_BUSY && waited_us >= WAIT_MAX_US)
        return error_set(error, SHOAL_UNAVAILABLE, "the DataNodes are slow to open a volume");
    return status;
}

shoal_status clients_write_copies(const cluster_map *map, uint32_t *copies, shoal_error *error)
{
    *copies = 0;
    shoal_status status = history_require_trust(&map->history, error);
    if (status != SHOAL_OK)
        return status;
    if (map->log.failure.status != SHOAL_OK)
        return explain_journal(map, error);
    uint32_t width = open_volumes_width(map, NULL);
    if (width >= map->settings->min_replicas)
        *copies = width;
    const open_volume *each;
    TAILQ_FOREACH (each, &map->open_volumes, link)
        if (suits(each, &(lease_need){.width = *copies}))
            *copies = each->width;
    return *copies ? SHOAL_OK : explain_lack(map, error);
}

/* ---- Reads ----------------------------------------------------------------------------------- */

shoal_status clients_locate(cluster_map *map, const locate_item *item, arena *memory,
                            locate_result *out, shoal_error *error)
{
    shoal_status status = history_require_trust(&map->history, error);
    if (status != SHOAL_OK)
        return status;
    const volume *subject = tracker_find(map, item->volume);
    if (!subject || subject->state == VOLUME_GONE)
        return error_set(error, SHOAL_NOT_FOUND, "there is no volume %016" PRIx64, item->volume);

    size_t count = 0;
    EACH_REPLICA (copy, subject)
        count++;
    peer *peers = arena_new(memory, (count + 1) * sizeof *peers);
    *out = (locate_result){.replicas.items = peers};
    EACH_REPLICA (copy, subject)
        if (replica_counts(copy))
            peers[out->healthy++] = node_peer(copy->node);
    count = out->healthy;
    EACH_REPLICA (copy, subject)
        if (!replica_counts(copy) && replica_is_readable(copy))
            peers[count++] = node_peer(copy->node);
    EACH_REPLICA (copy, subject)
        if (!copy->node->up)
            peers[count++] = node_peer(copy->node);
    out->replicas.count = count;
    return SHOAL_OK;
}

void clients_complain(cluster_map *map, const complain_item *item)
{
    volume *subject = tracker_find(map, item->volume);
    if (!subject)
        return;
    EACH_REPLICA (copy, subject) {
        if (!copy->listed || !bytes_equal(bytes_of(copy->node->address), item->address) ||
            copy->state == REPLICA_ABSENT || bitmap_has(copy->missing, item->slot))
            continue;
        /* However many clients complain, it is read only so often. */
        copy->verify = VERIFY_NOW;
        int64_t read_us = copy->order ? map->now_us : copy->verified_us;
        copy->retry_us =
            MIN(MAX(copy->retry_us, read_us + COMPLAINT_GAP_US), map->now_us + COMPLAINT_GAP_US);
        tracker_touch(map, subject);
    }
}

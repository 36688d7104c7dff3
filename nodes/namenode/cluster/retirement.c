#include "nodes/namenode/cluster/retirement.h"

#include "nodes/namenode/cluster/nonmembers.h"
#include "nodes/namenode/cluster/placement.h"
#include "nodes/namenode/cluster/tracker.h"
#include "src/base/log.h"
#include "src/base/text.h"

#include <inttypes.h>

static shoal_status find_node(const cluster_map *map, bytes name, node **out, shoal_error *error)
{
    *out = members_named(map, name);
    if (!*out)
        return error_set(error, SHOAL_NOT_FOUND, "no DataNode is named %s", text_quote(name).text);
    return SHOAL_OK;
}

/* ---- Draining -------------------------------------------------------------------------------- */

/* The live bytes of its replicas that have no successor on the way yet. With a `taker`, only those
 * that it has no copy of. */
static uint64_t bytes_to_place(const cluster_map *map, const node *member, const node *taker)
{
    uint64_t total = 0;
    const replica *own;
    TAILQ_FOREACH (own, &member->replicas, node_link) {
        uint64_t elsewhere = 0;
        bool taken = false;
        EACH_REPLICA (copy, own->volume) {
            elsewhere += copy->listed && copy->node != member && !copy->node->draining;
            taken |= copy->listed && copy->node == taker;
        }
        total += elsewhere < map->settings->replicas && !taken ? own->volume->live.bytes : 0;
    }
    return total;
}

static shoal_status check_can_finish(const cluster_map *map, const node *member, shoal_error *error)
{
    uint64_t needed_bytes = bytes_to_place(map, member, NULL);
    uint64_t others = 0;
    uint64_t room_bytes = 0;
    EACH_NODE (other, map) {
        if (other == member || !placement_may_use(other))
            continue;
        others++;
        uint64_t useful_bytes = room_bytes < needed_bytes ? bytes_to_place(map, member, other) : 0;
        room_bytes += MIN(useful_bytes, placement_unpromised_bytes(other));
    }
    short_text name = text_quote(bytes_of(member->name));
    if (others < map->settings->replicas)
        return error_set(error, SHOAL_INVALID,
                         "%s cannot be drained: each volume needs %" PRIu64
                         " other DataNodes, and %" PRIu64
                         " can take copies. Start or add one, or lower replicas",
                         name.text, map->settings->replicas, others);
    if (room_bytes < needed_bytes)
        return error_set(error, SHOAL_NO_SPACE,
                         "%s cannot be drained: %s must move, and the other DataNodes have room "
                         "for %s",
                         name.text, text_size(needed_bytes).text, text_size(room_bytes).text);
    return SHOAL_OK;
}

/* Whether some other node has a copy on the way, or could be given one. */
static bool has_way_out(const cluster_map *map, const volume *subject)
{
    uint64_t staying = 0;
    EACH_REPLICA (copy, subject) {
        if (!copy->listed && copy->node->up)
            return true;
        staying += placement_may_use(copy->node);
    }
    placement_request request = {.existing = subject, .size_bytes = subject->live.bytes};
    return staying + placement_width(map, &request) >= map->settings->replicas;
}

static shoal_status check_volume(const cluster_map *map, const volume *subject, shoal_error *error)
{
    for (size_t i = 0; i < STUCK_MAX; i++)
        if (map->totals.stuck[i].volume == subject->id)
            return error_copy(error, &map->totals.stuck[i].why);
    if (subject->condition.missing)
        return error_set(error, SHOAL_CORRUPT,
                         "volume %016" PRIx64 " has no whole copy, so none can be dropped: "
                         "`shoal check --missing` names its lost files",
                         subject->id);
    if (subject->live.slots && !has_way_out(map, subject))
        return error_set(error, SHOAL_NO_SPACE,
                         "no other DataNode has room for volume %016" PRIx64 " (%s)", subject->id,
                         text_size(subject->live.bytes).text);
    return SHOAL_OK;
}

static shoal_status check_volumes(const cluster_map *map, const node *member, shoal_error *error)
{
    shoal_status status = check_can_finish(map, member, error);
    for (const replica *copy = TAILQ_FIRST(&member->replicas); copy && status == SHOAL_OK;
         copy = TAILQ_NEXT(copy, node_link))
        status = check_volume(map, copy->volume, error);
    return status;
}

shoal_status retirement_progress(cluster_map *map, bytes name, arena *memory, drain_progress *out,
                                 shoal_error *error)
{
    node *member;
    shoal_status status = find_node(map, name, &member, error);
    if (status != SHOAL_OK)
        return status;
    *out = (drain_progress){.draining = member->draining,
                            .drained = node_is_drained(member),
                            .volumes_left = member->replica_count,
                            .bytes_left = member->held_bytes};
    shoal_error problem;
    if (out->draining && !out->drained && !map->late_count &&
        check_volumes(map, member, &problem) != SHOAL_OK)
        out->problem = arena_copy(memory, bytes_of(problem.message));
    return SHOAL_OK;
}

static void set_draining(cluster_map *map, node *member, bool draining)
{
    log_info("DataNode %s is %s", text_quote(bytes_of(member->name)).text,
             draining ? "draining" : "no longer draining");
    member->draining = draining;
    records_save_node(map, member);
    tracker_touch_node(map, member);
    tracker_touch_homeless(map);
}

shoal_status retirement_drain(cluster_map *map, bytes name, arena *memory, drain_progress *out,
                              shoal_error *error)
{
    node *member;
    shoal_status status = find_node(map, name, &member, error);
    if (status == SHOAL_OK && !member->draining) {
        status = check_volumes(map, member, error);
        if (status == SHOAL_OK)
            set_draining(map, member, true);
    }
    return status == SHOAL_OK ? retirement_progress(map, name, memory, out, error) : status;
}

shoal_status retirement_undrain(cluster_map *map, bytes name, shoal_error *error)
{
    node *member;
    shoal_status status = find_node(map, name, &member, error);
    if (status == SHOAL_OK && member->draining)
        set_draining(map, member, false);
    return status;
}

/* ---- Forgetting ------------------------------------------------------------------------------ */

static uint64_t count_last_copies(const node *member)
{
    uint64_t count = 0;
    const replica *own;
    TAILQ_FOREACH (own, &member->replicas, node_link) {
        bool elsewhere = false;
        EACH_REPLICA (copy, own->volume)
            elsewhere |= replica_counts(copy);
        count += !elsewhere && own->volume->live.slots && own->state != REPLICA_ABSENT;
    }
    return count;
}

static void forget(cluster_map *map, node *member)
{
    log_info("DataNode %s is forgotten", text_quote(bytes_of(member->name)).text);
    records_delete_node(map, member);
    members_remove(map, member);
}

shoal_status retirement_forget(cluster_map *map, bytes name, shoal_error *error)
{
    short_text quoted = text_quote(name);
    node *member = members_named(map, name);
    bool running = member && (member->up || member->registered);
    if (!member && nonmembers_forget(map, name))
        return SHOAL_OK;
    EACH_NONMEMBER (server, map)
        running |= !member && bytes_equal(bytes_of(server->name), name);
    if (running)
        return error_set(error, SHOAL_INVALID,
                         "%s is running: stop it first, after a drain if it "
                         "is a DataNode",
                         quoted.text);
    if (!member)
        return find_node(map, name, &member, error);
    uint64_t last_copies = count_last_copies(member);
    if (last_copies)
        return error_set(error, SHOAL_NOT_EMPTY,
                         "%s may hold the last whole copy of %" PRIu64 " volume%s: start it, or "
                         "remove the files that `shoal check --missing` names",
                         quoted.text, last_copies, last_copies == 1 ? "" : "s");
    forget(map, member);
    return SHOAL_OK;
}

static bool has_claimant(const cluster_map *map, bytes name)
{
    EACH_NONMEMBER (server, map)
        if (server->refusal && bytes_equal(bytes_of(server->name), name))
            return true;
    return false;
}

shoal_status retirement_replace_disk(cluster_map *map, bytes name, node **target,
                                     shoal_error *error)
{
    node *member;
    shoal_status status = find_node(map, name, &member, error);
    if (status != SHOAL_OK)
        return status;
    *target = member->up ? member : NULL;
    if (member->up) /* it knows of a failed disk before we do */
        return SHOAL_OK;
    if (!has_claimant(map, name))
        return error_set(error, SHOAL_UNAVAILABLE, "%s is down: start it with its new disk first",
                         text_quote(name).text);
    forget(map, member);
    return SHOAL_OK;
}

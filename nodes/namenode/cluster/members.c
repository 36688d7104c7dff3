#include "nodes/namenode/cluster/members.h"

#include "nodes/namenode/cluster/node_orders.h"
#include "nodes/namenode/cluster/tracker.h"
#include "src/base/log.h"
#include "src/base/text.h"

#include <stdlib.h>

enum {
    MISSED_HEARTBEATS_MAX = 3,
    TAKEOVER_SETTLING_MS = 500, /* a DataNode that is running finds a new leader in a fifth of it */
    LATE_GRACES = 5,            /* how many times `start_grace` a node may take to register */
};

static node *node_of(table_entry *entry)
{
    return entry ? CONTAINER_OF(entry, node, entry) : NULL;
}

node *members_first(const cluster_map *map)
{
    return node_of(table_first(&map->nodes));
}

node *members_next(const node *member)
{
    return node_of(table_next(&member->entry));
}

node *members_find(const cluster_map *map, uint64_t id)
{
    return node_of(table_find(&map->nodes, table_key(&id)));
}

node *members_named(const cluster_map *map, bytes name)
{
    EACH_NODE (member, map)
        if (bytes_equal(bytes_of(member->name), name))
            return member;
    return NULL;
}

static bool replace_text(char **text, bytes fresh)
{
    if (*text && bytes_equal(bytes_of(*text), fresh))
        return false;
    free(*text);
    *text = memory_text(fresh);
    return true;
}

bool members_relabel(node *member, const node_label *label)
{
    bool changed = !bytes_equal(public_key_bytes(&member->key), label->key);
    changed |= replace_text(&member->name, label->name);
    changed |= replace_text(&member->address, label->address);
    changed |= replace_text(&member->rack, label->rack);
    changed |= replace_text(&member->host, label->host);
    member->key.present = label->key.size == KEY_SIZE;
    if (member->key.present)
        memcpy(member->key.bytes, label->key.data, KEY_SIZE);
    member->rack_hash = table_hash(bytes_of(member->rack), 0);
    member->host_hash = table_hash(bytes_of(member->host), 0);
    return changed;
}

node_label members_label(const node *member)
{
    return (node_label){bytes_of(member->name), bytes_of(member->address), bytes_of(member->rack),
                        bytes_of(member->host), public_key_bytes(&member->key)};
}

node *members_add(cluster_map *map, uint64_t id, const node_label *label)
{
    node *member = memory_new(sizeof *member);
    member->id = id;
    member->heard_us = member->down_since_us = map->now_us;
    members_relabel(member, label);
    TAILQ_INIT(&member->replicas);
    TAILQ_INIT(&member->orders);
    for (size_t i = 0; i < PRIORITY_COUNT; i++)
        TAILQ_INIT(&member->waiting[i]);
    table_add(&map->nodes, &member->entry, table_key(&member->id));
    return member;
}

static void stop_expecting(cluster_map *map, node *member)
{
    map->late_count -= member->late;
    member->late = false;
}

void members_remove(cluster_map *map, node *member)
{
    for (replica *copy; (copy = TAILQ_FIRST(&member->replicas));)
        tracker_remove_replica(map, copy);
    stop_expecting(map, member);
    if (member->ready)
        TAILQ_REMOVE(&map->ready, member, ready_link);
    table_remove(&map->nodes, &member->entry);
    buffer_free(&member->folders);
    buffer_free(&member->disk_problems);
    free(member->name);
    free(member->address);
    free(member->rack);
    free(member->host);
    free(member);
}

static void start_settling(cluster_map *map)
{
    uint64_t wait_ms = map->settings->start_grace_ms;
    if (map->is_takeover)
        wait_ms = MIN(wait_ms, TAKEOVER_SETTLING_MS);
    map->settling_until_us = map->now_us + us_of_ms(wait_ms);
}

void members_start(cluster_map *map)
{
    start_settling(map);
    map->late_count = table_count(&map->nodes);
    EACH_NODE (member, map) {
        member->late = true;
        member->heard_us = member->down_since_us = map->now_us;
        member->linked = map->ports.link(map->ports.context, member);
    }
}

bool members_is_settling(const cluster_map *map)
{
    return map->now_us < map->settling_until_us;
}

static void come_up(cluster_map *map, node *member)
{
    if (member->up || !member->registered || !member->linked)
        return;
    log_info("DataNode %s is up at %s", text_quote(bytes_of(member->name)).text,
             text_quote(bytes_of(member->address)).text);
    member->up = true;
    member->up_since_us = map->now_us;
    member->dead = false;
    member->shunned_until_us = 0;
    stop_expecting(map, member);

    /* The first nodes of a cluster that is starting are seldom the last. */
    if (++map->up_count >= map->settings->replicas)
        map->settling_until_us = 0;
    else if (map->up_count == 1)
        start_settling(map);

    /* It may have what the other copies lack, so they try again, and prove themselves again before
     * its copy is dropped. */
    replica *own;
    TAILQ_FOREACH (own, &member->replicas, node_link)
        EACH_REPLICA (copy, own->volume)
            copy->verified_us = copy->retry_us = copy->failures = copy->rounds = 0;
    tracker_touch_node(map, member);
    tracker_touch_homeless(map);
}

void members_registered(cluster_map *map, node *member)
{
    member->registering = false;
    member->registered = true;
    member->linked = map->ports.link(map->ports.context, member);
    come_up(map, member);
}

void members_lose(cluster_map *map, node *member, const char *why)
{
    member->registered = member->registering = false;
    if (!member->up)
        return;
    log_warning("DataNode %s is down: %s", text_quote(bytes_of(member->name)).text, why);
    member->up = false;
    member->down_since_us = map->now_us;
    map->up_count--;
    node_orders_cancel(map, member);
    tracker_touch_node(map, member);
}

static void declare_dead(cluster_map *map, node *member)
{
    if (member->dead)
        return;
    log_warning("DataNode %s has been down for longer than dead_after",
                text_quote(bytes_of(member->name)).text);
    member->dead = true;
    stop_expecting(map, member);
    tracker_touch_node(map, member);
}

void members_link(cluster_map *map, const char *address, bool linked)
{
    EACH_NODE (member, map) {
        if (member->linked == linked || strcmp(member->address, address) != 0)
            continue;
        member->linked = linked;
        if (linked)
            come_up(map, member);
        else
            members_lose(map, member, "the connection broke");
    }
}

/* How long a server may be silent before it is down. */
static int64_t patience_us(const cluster_map *map)
{
    return MAX(MISSED_HEARTBEATS_MAX * us_of_ms(map->settings->heartbeat_ms), US_PER_S);
}

static void sweep_node(cluster_map *map, node *member)
{
    const cluster_settings *settings = map->settings;
    if (map->now_us - member->heard_us > patience_us(map))
        members_lose(map, member, "its heartbeats have stopped");
    if (member->late &&
        map->now_us >= map->started_us + LATE_GRACES * us_of_ms(settings->start_grace_ms)) {
        stop_expecting(map, member);
        tracker_touch_node(map, member);
    }
    int64_t wait_ms = (map->now_us - member->down_since_us) / US_PER_MS;
    if (!member->up && wait_ms >= (int64_t)settings->dead_after_ms &&
        !(member->late && members_is_settling(map)))
        declare_dead(map, member);

    /* With this on record, a restart of the NameNode alone costs no checking. */
    if (member->up && !member->unchecked_count &&
        member->checked_incarnation != member->incarnation) {
        member->checked_incarnation = member->incarnation;
        records_save_node(map, member);
    }
}

void members_sweep(cluster_map *map)
{
    EACH_NODE (member, map)
        sweep_node(map, member);
}

void members_excuse(cluster_map *map, int64_t time_us)
{
    EACH_NODE (member, map) {
        member->heard_us += time_us;
        member->down_since_us += time_us;
    }
    if (map->settling_until_us)
        map->settling_until_us += time_us;
}

#include "nodes/namenode/cluster/tracker.h"

#include "nodes/namenode/cluster/node_orders.h"

#include <stdlib.h>

volume *tracker_find(const cluster_map *map, uint64_t id)
{
    table_entry *entry = table_find(&map->volumes, table_key(&id));
    return entry ? CONTAINER_OF(entry, volume, entry) : NULL;
}

volume *tracker_add_volume(cluster_map *map, uint64_t id, volume_state state)
{
    volume *subject = memory_new(sizeof *subject);
    subject->id = id;
    subject->state = state;
    subject->scrubbed_us = map->now_us;
    table_add(&map->volumes, &subject->entry, table_key(&subject->id));
    tracker_touch(map, subject);
    return subject;
}

static void tally(const replica *copy, int step)
{
    copy->node->unchecked_count += copy->state == REPLICA_UNCHECKED && !copy->suspect ? step : 0;
    copy->node->arriving_count += copy->state == REPLICA_ABSENT ? step : 0;
}

static void release(replica *copy)
{
    tally(copy, -1);
    tracker_charge(copy, 0, 0);
    TAILQ_REMOVE(&copy->node->replicas, copy, node_link);
    copy->node->replica_count--;
    free((void *)copy->missing.data);
    free(copy);
}

void tracker_remove_volume(cluster_map *map, volume *subject)
{
    for (replica *copy = subject->replicas, *next; copy; copy = next) {
        next = copy->next;
        release(copy);
    }
    if (subject->while_open)
        TAILQ_REMOVE(&map->open_volumes, subject->while_open, link);
    free(subject->while_open);
    tracker_enqueue(subject, NULL);
    volume_timers_remove(&map->timers, subject);
    table_remove(&map->volumes, &subject->entry);
    free(subject);
}

void tracker_enqueue(volume *subject, volume_queue *queue)
{
    if (subject->queue)
        TAILQ_REMOVE(subject->queue, subject, queue_link);
    subject->queue = queue;
    if (queue)
        TAILQ_INSERT_TAIL(queue, subject, queue_link);
}

void tracker_touch(cluster_map *map, volume *subject)
{
    if (subject->while_open) { /* writers may be waiting for it */
        tracker_enqueue(subject, NULL);
        subject->queue = &map->touched;
        TAILQ_INSERT_HEAD(&map->touched, subject, queue_link);
    } else if (subject->queue != &map->touched) {
        tracker_enqueue(subject, &map->touched);
    }
}

void tracker_touch_node(cluster_map *map, node *holder)
{
    replica *copy;
    TAILQ_FOREACH (copy, &holder->replicas, node_link)
        tracker_touch(map, copy->volume);
    map->open_volumes_stale = true;
}

void tracker_touch_homeless(cluster_map *map)
{
    for (volume *subject; (subject = TAILQ_FIRST(&map->homeless));)
        tracker_touch(map, subject);
    map->open_volumes_stale = true;
}

void tracker_change(cluster_map *map, volume *subject)
{
    subject->dirty = true;
    tracker_touch(map, subject);
}

replica *tracker_add_replica(cluster_map *map, volume *subject, node *holder, uint64_t id)
{
    replica *copy = memory_new(sizeof *copy);
    copy->id = id;
    copy->volume = subject;
    copy->node = holder;
    replica **last = &subject->replicas;
    while (*last)
        last = &(*last)->next;
    *last = copy;
    TAILQ_INSERT_TAIL(&holder->replicas, copy, node_link);
    holder->replica_count++;
    tally(copy, 1);
    tracker_touch(map, subject);
    return copy;
}

replica *tracker_place_replica(cluster_map *map, volume *subject, node *holder)
{
    replica *copy = tracker_add_replica(map, subject, holder, cluster_map_new_id(map));
    copy->listed = true;
    copy->suspect = subject->state == VOLUME_SEALED;
    tracker_charge(copy, subject->live.bytes, subject->live.bytes);
    tracker_change(map, subject);
    return copy;
}

void tracker_delist(cluster_map *map, replica *copy)
{
    tracker_set_suspect(map, copy, true);
    copy->listed = copy->leaving = false;
    copy->retry_us = copy->failures = 0;
    tracker_change(map, copy->volume);
}

void tracker_remove_replica(cluster_map *map, replica *copy)
{
    volume *subject = copy->volume;
    subject->dirty |= copy->listed;
    replica **place = &subject->replicas;
    while (*place != copy)
        place = &(*place)->next;
    *place = copy->next;
    release(copy);
    tracker_touch(map, subject);
}

void tracker_set_state(cluster_map *map, replica *copy, replica_state state)
{
    tally(copy, -1);
    copy->state = state;
    tally(copy, 1);
    copy->lost &= state == REPLICA_ABSENT;
    if (state != REPLICA_PARTIAL) {
        free((void *)copy->missing.data);
        copy->missing = bytes_at(NULL, 0);
    }
    tracker_touch(map, copy->volume);
}

void tracker_set_suspect(cluster_map *map, replica *copy, bool suspect)
{
    if (copy->suspect == suspect)
        return;
    tally(copy, -1);
    copy->suspect = suspect;
    tally(copy, 1);
    if (copy->listed)
        tracker_change(map, copy->volume);
}

void tracker_demote(cluster_map *map, replica *copy, replica_state state)
{
    tracker_set_state(map, copy, state);
    copy->verified_us = 0;
    if (copy->order)
        copy->order->overruled = true;
}

void tracker_lose(cluster_map *map, replica *copy)
{
    tracker_demote(map, copy, REPLICA_ABSENT);
    tracker_set_suspect(map, copy, true);
    copy->lost = true;
    copy->open = false;
    copy->chunk_bytes = copy->chunks = 0;
}

void tracker_measure(cluster_map *map, replica *copy, const replica_report *report)
{
    copy->disk = report->disk;
    copy->chunk_bytes = report->chunk_bytes;
    copy->chunks = report->chunks;
    copy->open = report->open;
    tracker_touch(map, copy->volume);
}

void tracker_charge(replica *copy, uint64_t held_bytes, uint64_t promised_bytes)
{
    node *holder = copy->node;
    holder->held_bytes -= copy->held_bytes;
    holder->promised_bytes -= copy->promised_bytes;
    copy->held_bytes = (uint32_t)MIN(held_bytes, UINT32_MAX);
    copy->promised_bytes = (uint32_t)MIN(promised_bytes, UINT32_MAX);
    holder->held_bytes += copy->held_bytes;
    holder->promised_bytes += copy->promised_bytes;
}

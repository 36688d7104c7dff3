#include "nodes/namenode/cluster/reports.h"

#include "nodes/namenode/cluster/node_orders.h"
#include "nodes/namenode/cluster/nonmembers.h"
#include "nodes/namenode/cluster/tracker.h"
#include "src/base/text.h"

#include <stdlib.h>

enum { DISKS_MAX = 256, FOLDERS_MAX_BYTES = 1 << 20 };

/* ---- Replicas -------------------------------------------------------------------------------- */

static replica *find_replica(volume *subject, const node *holder, uint64_t id)
{
    EACH_REPLICA (copy, subject)
        if (copy->node == holder && copy->id == id)
            return copy;
    return NULL;
}

/* The history has been checked, so a volume that we do not know is one that we have dropped. */
static replica *add_stray(cluster_map *map, volume *subject, node *holder,
                          const replica_report *report)
{
    if (!subject)
        subject = tracker_add_volume(map, report->volume, VOLUME_GONE);
    EACH_REPLICA (other, subject) /* they prove themselves again before it is dropped */
        other->verified_us = 0;
    replica *copy = tracker_add_replica(map, subject, holder, report->replica);
    copy->suspect = true;
    return copy;
}

/* It may have what the others lack, so they need not wait out their back-off. */
static void note_present(cluster_map *map, replica *copy)
{
    tracker_set_state(map, copy, REPLICA_UNCHECKED);
    EACH_REPLICA (other, copy->volume)
        if (other->state == REPLICA_PARTIAL)
            other->retry_us = 0;
}

static void hear_replica(cluster_map *map, node *holder, const replica_report *report)
{
    volume *subject = tracker_find(map, report->volume);
    replica *copy = subject ? find_replica(subject, holder, report->replica) : NULL;
    if (report->gone) {
        if (copy)
            tracker_lose(map, copy);
        return;
    }
    if (!copy)
        copy = add_stray(map, subject, holder, report);
    copy->unseen = false;
    tracker_measure(map, copy, report);
    if (copy->state == REPLICA_ABSENT)
        note_present(map, copy);

    /* If it closed by itself, a write or a sync has failed. */
    bool failed = copy->volume->while_open && !report->open && copy->state == REPLICA_WHOLE;
    /* A partial replica keeps its back-off, or copies that lack the same chunk would have each
     * other read it for ever. */
    if (failed || (report->damaged && copy->state != REPLICA_PARTIAL)) {
        tracker_demote(map, copy, REPLICA_UNCHECKED);
        tracker_set_suspect(map, copy, true);
    }
}

/* ---- Disks ----------------------------------------------------------------------------------- */

static bool is_in_service(const heartbeat_item *beat, uint64_t disk)
{
    for (size_t i = 0; i < beat->disks.count; i++)
        if (beat->disks.items[i].id == disk && !beat->disks.items[i].problem.data)
            return true;
    return false;
}

static void note_problem(node *member, const disk_report *disk)
{
    bytes problem = bytes_slice(disk->problem, 0, MIN(disk->problem.size, SHOAL_MESSAGE_SIZE));
    char *sentence = memory_format("disk %s is out of service: %.*s", text_quote(disk->path).text,
                                   (int)problem.size, problem.data);
    buffer_append(&member->disk_problems, bytes_at(sentence, strlen(sentence) + 1));
    free(sentence);
}

static void add_disk(node *member, const disk_report *disk)
{
    member->disks++;
    member->disk_set += disk->id;
    member->total_bytes += disk->total_bytes;
    member->free_bytes += disk->free_bytes;
    member->used_bytes += disk->used_bytes;
    member->largest_free_bytes = MAX(member->largest_free_bytes, disk->free_bytes);
    if (disk->total_bytes > disk->free_bytes) {
        double full = 1 - (double)disk->free_bytes / (double)disk->total_bytes;
        member->fullest_disk_percent = MAX(member->fullest_disk_percent, (uint32_t)(100 * full));
    }
}

static void hear_disks(cluster_map *map, node *member, const heartbeat_item *beat)
{
    uint64_t previous_set = member->disk_set;
    uint32_t previous_count = member->disks;
    member->disks = member->fullest_disk_percent = 0;
    member->disk_set = member->largest_free_bytes = 0;
    member->total_bytes = member->free_bytes = member->used_bytes = 0;
    member->disk_problems.size = 0;
    for (size_t i = 0; i < beat->disks.count; i++) {
        if (beat->disks.items[i].problem.data)
            note_problem(member, &beat->disks.items[i]);
        else
            add_disk(member, &beat->disks.items[i]);
    }
    if (member->disk_set == previous_set || !member->registered)
        return;
    /* One on a disk that hangs would hold its volume, and we do not know which disk a copy chose.
     */
    if (member->disks < previous_count)
        node_orders_cancel_mends(map, member);
    replica *copy;
    TAILQ_FOREACH (copy, &member->replicas, node_link)
        if (copy->state != REPLICA_ABSENT && !is_in_service(beat, copy->disk))
            tracker_lose(map, copy);
    tracker_touch_node(map, member);
    tracker_touch_homeless(map);
}

static bool has_had_disk_at(const node *member, bytes path)
{
    bytes folders = buffer_bytes(&member->folders);
    for (size_t at = 0, size; at < folders.size; at += size + 1) {
        size = strnlen((const char *)folders.data + at, folders.size - at);
        if (bytes_equal(bytes_slice(folders, at, size), path))
            return true;
    }
    return false;
}

/* Remembers where the node has disks, and returns the folders that are new. A blank folder that was
 * once a disk may be a mount point that has lost its mount, so it waits for an operator. */
static text_list hear_folders(cluster_map *map, node *member, const heartbeat_item *beat,
                              arena *memory)
{
    bytes *fresh = arena_new(memory, (beat->disks.count + 1) * sizeof *fresh);
    size_t count = 0;
    for (size_t i = 0; i < beat->disks.count; i++) {
        const disk_report *disk = &beat->disks.items[i];
        if (has_had_disk_at(member, disk->path))
            continue;
        if (disk->blank) {
            fresh[count++] = disk->path;
        } else if (disk->id && member->folders.size + disk->path.size < FOLDERS_MAX_BYTES) {
            buffer_append(&member->folders, disk->path);
            buffer_append(&member->folders, bytes_at("", 1));
            records_save_node(map, member);
        }
    }
    return (text_list){fresh, count};
}

/* ---- Registration ---------------------------------------------------------------------------- */

static shoal_status check_name(cluster_map *map, const heartbeat_item *beat, shoal_error *error)
{
    node *owner = members_named(map, beat->name);
    if (!owner || owner->id == beat->node)
        return SHOAL_OK;
    short_text address = text_quote(bytes_of(owner->address));
    if (owner->up)
        return error_set(error, SHOAL_EXISTS,
                         "the DataNode at %s already has that name: give this one another",
                         address.text);
    return error_set(error, SHOAL_EXISTS,
                     "its data folders are not those that the DataNode of that name at %s had. "
                     "Give this one another name, or if that one is lost for good, run: shoal node "
                     "replace-disk %s",
                     address.text, text_quote(beat->name).text);
}

static shoal_status check_address(cluster_map *map, const heartbeat_item *beat, shoal_error *error)
{
    EACH_NODE (other, map) {
        bool same_address = bytes_equal(bytes_of(other->address), beat->address);
        if (!other->up || same_address == (other->id == beat->node))
            continue;
        return error_set(error, SHOAL_EXISTS,
                         same_address ? "DataNode %s is running at the same address, %s: correct "
                                        "this one's advertise setting"
                                      : "its data folders are a copy of those of DataNode %s, "
                                        "which is running at %s",
                         text_quote(bytes_of(other->name)).text,
                         text_quote(bytes_of(other->address)).text);
    }
    return SHOAL_OK;
}

static node *begin_registration(cluster_map *map, const heartbeat_item *beat,
                                const node_label *label)
{
    node *member = members_find(map, beat->node);
    if (!member) {
        member = members_add(map, beat->node, label);
        records_save_node(map, member);
    } else if (members_relabel(member, label)) {
        records_save_node(map, member);
    }
    nonmembers_admit(map, label);

    bool restarted = member->incarnation != beat->incarnation;
    if (restarted)
        members_lose(map, member, "it has restarted");
    member->incarnation = beat->incarnation;
    member->registering = true;
    replica *copy;
    TAILQ_FOREACH (copy, &member->replicas, node_link) {
        copy->unseen = copy->state != REPLICA_ABSENT;
        if (restarted && copy->unseen)
            tracker_demote(map, copy, REPLICA_UNCHECKED);
    }
    return member;
}

static void end_registration(cluster_map *map, node *member)
{
    replica *copy;
    TAILQ_FOREACH (copy, &member->replicas, node_link)
        if (copy->unseen)
            tracker_lose(map, copy);
    members_registered(map, member);
}

static shoal_status admit(cluster_map *map, const heartbeat_item *beat, const node_label *label,
                          shoal_error *error)
{
    shoal_status status = nonmembers_check_label(label, error);
    if (status != SHOAL_OK)
        return status;
    if (!beat->incarnation || beat->disks.count > DISKS_MAX)
        return error_set(error, SHOAL_INVALID,
                         "a heartbeat needs an incarnation, and may list up to %d disks",
                         DISKS_MAX);
    status = history_witness(map, beat, error);
    if (status == SHOAL_OK && beat->first)
        status = check_name(map, beat, error);
    if (status == SHOAL_OK && beat->first)
        status = check_address(map, beat, error);
    if (status != SHOAL_OK && status != SHOAL_UNAVAILABLE)
        nonmembers_refuse(map, label, error);
    return status;
}

/* A node that has no ID is the one that has had its name at its address, or else a new one. */
static uint64_t identify(cluster_map *map, const heartbeat_item *beat)
{
    if (beat->node)
        return beat->node;
    const node *known = members_named(map, beat->name);
    bool same = known && (bytes_equal(bytes_of(known->address), beat->address) ||
                          (!known->up && !known->folders.size));
    return same ? known->id : cluster_map_new_id(map);
}

shoal_status reports_hear(cluster_map *map, const heartbeat_item *sent, const public_key *key,
                          arena *memory, heartbeat_result *out, shoal_error *error)
{
    heartbeat_item beat = *sent;
    beat.node = identify(map, sent);
    node_label label = {beat.name, beat.address, beat.rack, beat.host, public_key_bytes(key)};
    shoal_status status = admit(map, &beat, &label, error);
    if (status != SHOAL_OK)
        return status;
    node *member =
        beat.first ? begin_registration(map, &beat, &label) : members_find(map, beat.node);
    if (!member || member->incarnation != beat.incarnation ||
        !(member->registered || member->registering))
        return error_set(error, STATUS_EXPIRED, "the NameNode needs a full report");

    member->heard_us = map->now_us;
    for (size_t i = 0; i < beat.replicas.count; i++)
        hear_replica(map, member, &beat.replicas.items[i]);
    if (!beat.more) /* or a disk that is back would seem to have lost what is yet to be told */
        hear_disks(map, member, &beat);
    *out = (heartbeat_result){.now = history_now(map),
                              .lease_key = bytes_at(map->history.lease_key.bytes, LEASE_KEY_SIZE),
                              .interval_ms = map->settings->heartbeat_ms,
                              .node = member->id,
                              .adopt = hear_folders(map, member, &beat, memory)};
    /* A new node is not up in the moment before it has a disk. */
    bool about_to_begin = out->adopt.count && !member->disks;
    if (member->registering && !beat.more && !about_to_begin)
        end_registration(map, member);
    return SHOAL_OK;
}

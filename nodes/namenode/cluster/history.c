#include "nodes/namenode/cluster/history.h"

#include "nodes/namenode/cluster/cluster_map.h"
#include "nodes/namenode/cluster/members.h"
#include "nodes/namenode/cluster/tracker.h"
#include "src/base/log.h"
#include "src/base/text.h"

#include <inttypes.h>
#include <stdlib.h>

static const epoch_record *epochs_of(const history *self, size_t *count)
{
    *count = self->epochs.size / sizeof(epoch_record);
    return (const epoch_record *)(const void *)self->epochs.data;
}

shoal_status history_explain(const char *refusal, shoal_error *error)
{
    return error_set(error, SHOAL_UNAVAILABLE, "%s",
                     refusal ? refusal : "the NameNode has just started, and awaits a DataNode");
}

shoal_status history_require_trust(const history *self, shoal_error *error)
{
    return history_is_trusted(self) ? SHOAL_OK : history_explain(self->refusal, error);
}

void history_found(cluster_map *map)
{
    map->history.cluster = cluster_map_new_id(map);
    random_fill(&map->history.lease_key, sizeof map->history.lease_key);
}

void history_begin_epoch(cluster_map *map)
{
    history *self = &map->history;
    if (self->refusal) {
        log_error("%s", self->refusal);
        return;
    }
    uint64_t id = self->recoveries << EPOCH_RECOVERIES_SHIFT |
                  (1 + prng_below(&map->random, (UINT64_C(1) << EPOCH_RECOVERIES_SHIFT) - 1));
    epoch_record epoch = {id, map->ports.batch_number(map->ports.context)};
    buffer_append(&self->epochs, bytes_at(&epoch, sizeof epoch));
    records_save_history(map);
    records_save_epoch(map, self->epochs.size / sizeof epoch, &epoch);
    self->saved_by = records_pending(&map->log);
}

void history_review(cluster_map *map)
{
    history *self = &map->history;
    self->epoch_is_saved = !self->refusal && map->log.written >= self->saved_by;
    if (map->now_us >= map->started_us + us_of_ms(map->settings->start_grace_ms))
        self->vouched = true;
}

history_mark history_now(const cluster_map *map)
{
    size_t count;
    const epoch_record *epochs = epochs_of(&map->history, &count);
    return (history_mark){map->history.cluster, epochs[count - 1].id,
                          map->ports.batch_number(map->ports.context)};
}

bool history_contains(const cluster_map *map, history_mark mark)
{
    size_t count;
    const epoch_record *epochs = epochs_of(&map->history, &count);
    uint64_t last_batch = map->ports.batch_number(map->ports.context);
    while (count--) {
        if (epochs[count].id == mark.epoch)
            return mark.batch <= last_batch;
        last_batch = epochs[count].after_batch;
    }
    return false;
}

bool history_resume_reclaiming(cluster_map *map)
{
    if (!map->history.reclaim_paused)
        return false;
    log_info("reclaiming is resumed: chunks that no file uses will be deleted");
    map->history.reclaim_paused = false;
    records_save_history(map);
    EACH_NODE (member, map)
        tracker_touch_node(map, member);
    return true;
}

static bool accounts_for(const cluster_map *map, history_mark seen)
{
    return history_contains(map, seen) || epoch_recoveries(seen.epoch) < map->history.recoveries;
}

/* A disk that was away when the node joined this epoch may remember more than the node does. */
static bool remembers_more(const cluster_map *map, const heartbeat_item *beat)
{
    bool more = beat->seen.cluster && !accounts_for(map, beat->seen);
    for (size_t i = 0; i < beat->disks.count; i++) {
        history_mark seen = beat->disks.items[i].seen;
        more |= seen.cluster == map->history.cluster && !accounts_for(map, seen);
    }
    return more;
}

/* Volumes with no identity, which a disk that is only not mounted does not show. */
static bool was_made_to_forget(const heartbeat_item *beat)
{
    for (size_t i = 0; i < beat->disks.count && !beat->seen.cluster; i++)
        if (!beat->disks.items[i].id && !beat->disks.items[i].blank)
            return true;
    return false;
}

/* A node that has once joined an older copy of the metadata would otherwise bar the latest. */
static void reconsider(cluster_map *map, const heartbeat_item *beat)
{
    history *self = &map->history;
    if (self->withdrawn || !self->witness || !bytes_equal(bytes_of(self->witness), beat->name) ||
        !was_made_to_forget(beat))
        return;
    log_warning("DataNode %s no longer remembers a later history: restart the NameNode",
                text_quote(beat->name).text);
    self->withdrawn = true;
    records_save_history(map);
}

static shoal_status refuse(cluster_map *map, const heartbeat_item *beat, const char *fault,
                           const char *alternative, shoal_error *error)
{
    history *self = &map->history;
    self->refusal = memory_format(
        "the NameNode's metadata is %s the cluster that DataNode %s remembers, so it serves "
        "nothing and deletes nothing. To recover, stop it, restore the latest copy of its data_dir "
        "%s (is the disk mounted?), or move that aside and run `shoald --recover FILE`, and start "
        "it "
        "again%s",
        fault, text_quote(beat->name).text, text_quote(bytes_of(map->data_dir)).text, alternative);
    log_error("%s", self->refusal);
    records_save_history(map);
    return history_explain(self->refusal, error);
}

shoal_status history_witness(cluster_map *map, const heartbeat_item *beat, shoal_error *error)
{
    history *self = &map->history;
    if (self->refusal) {
        reconsider(map, beat);
        return history_explain(self->refusal, error);
    }

    bool established = table_count(&map->nodes) > 0;
    if (beat->seen.cluster && beat->seen.cluster != self->cluster) {
        if (!established)
            return refuse(map, beat, "empty, and is not that of",
                          ". If this is meant to be a new cluster, stop that DataNode and empty "
                          "the NameNode's data_dir",
                          error);
        return error_set(error, SHOAL_DENIED,
                         "its data belongs to cluster %016" PRIx64 ", and this is %016" PRIx64
                         ": correct its namenode setting, or give it an empty data_dir",
                         beat->seen.cluster, self->cluster);
    }
    if (remembers_more(map, beat)) {
        self->witness = memory_text(beat->name);
        return refuse(map, beat, "rolled back: it is older than",
                      ". If this is the latest copy, docs/healing.md says when to remove that "
                      "DataNode's identity files",
                      error);
    }

    /* A node that knows only what we have told it speaks only for a cluster that has no other. */
    if (!established || (beat->seen.cluster && beat->seen.epoch != history_now(map).epoch))
        self->vouched = true;
    if (!self->epoch_is_saved)
        return error_set(error, SHOAL_UNAVAILABLE, "the NameNode has yet to journal its start");
    return SHOAL_OK;
}

void history_free(history *self)
{
    free(self->refusal);
    free(self->witness);
    buffer_free(&self->epochs);
}

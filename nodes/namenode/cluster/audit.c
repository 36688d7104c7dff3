#include "nodes/namenode/cluster/audit.h"

#include "nodes/namenode/cluster/listing.h"
#include "nodes/namenode/cluster/node_orders.h"
#include "nodes/namenode/cluster/open_volumes.h"
#include "nodes/namenode/cluster/tracker.h"

#include <stdlib.h>

enum {
    AUDITS_MAX = 16,
    LOOKS_PER_CALL = 20000, /* at volumes, to see how far a check has got */
    LOST_REPLY_BYTES = 4 << 20,
    LOST_REPLY_VOLUMES = 4096,
};

#define AUDIT_SILENCE_US (60 * US_PER_S)

typedef struct {
    uint64_t volume;
    uint32_t bytes;
    uint32_t mended_before;
} pending_volume;

typedef struct {
    table_entry entry;
    check_progress progress;
    buffer pending; /* of pending_volume */
    size_t cursor;
    int64_t asked_us;
} audit;

static void discard(cluster_map *map, audit *self)
{
    table_remove(&map->audits, &self->entry);
    buffer_free(&self->pending);
    free(self);
}

void audit_expire(cluster_map *map, int64_t now_us)
{
    for (table_entry *entry = table_first(&map->audits), *next; entry; entry = next) {
        next = table_next(entry);
        audit *self = CONTAINER_OF(entry, audit, entry);
        if (now_us - self->asked_us > AUDIT_SILENCE_US)
            discard(map, self);
    }
}

static shoal_status find_audit(cluster_map *map, uint64_t id, audit **out, shoal_error *error)
{
    table_entry *entry = table_find(&map->audits, table_key(&id));
    if (!entry)
        return error_set(error, STATUS_EXPIRED, "the NameNode no longer knows of that check");
    *out = CONTAINER_OF(entry, audit, entry);
    (*out)->asked_us = map->now_us;
    return SHOAL_OK;
}

static shoal_status new_audit(cluster_map *map, audit **out, shoal_error *error)
{
    for (table_entry *entry = table_first(&map->audits); table_count(&map->audits) == AUDITS_MAX;
         entry = table_next(entry)) {
        if (!entry)
            return error_set(error, SHOAL_BUSY, "%d checks are running already", AUDITS_MAX);
        audit *old = CONTAINER_OF(entry, audit, entry);
        if (!old->pending.size) {
            discard(map, old);
            break;
        }
    }
    audit *self = memory_new(sizeof *self);
    self->progress.check = cluster_map_new_id(map);
    self->asked_us = map->now_us;
    table_add(&map->audits, &self->entry, table_key(&self->progress.check));
    *out = self;
    return SHOAL_OK;
}

static void include(cluster_map *map, audit *self, volume *subject)
{
    if (!subject || !subject->live.slots)
        return;
    open_volumes_seal(map, subject);
    EACH_REPLICA (copy, subject) {
        copy->verify = VERIFY_NOW;
        copy->retry_us = 0;
    }
    tracker_touch(map, subject);
    pending_volume item = {subject->id, (uint32_t)MIN(subject->live.bytes, UINT32_MAX),
                           subject->mended_chunks};
    buffer_append(&self->pending, bytes_at(&item, sizeof item));
    self->progress.volumes++;
    self->progress.volumes_left++;
    self->progress.bytes += item.bytes;
    self->progress.bytes_left += item.bytes;
}

shoal_status audit_begin(cluster_map *map, const check_item *item, check_progress *out,
                         shoal_error *error)
{
    if (item->volumes.count > CHECK_VOLUMES_MAX)
        return error_set(error, SHOAL_TOO_LARGE, "a check takes up to %d volumes at a time",
                         CHECK_VOLUMES_MAX);
    audit *self;
    shoal_status status =
        item->check ? find_audit(map, item->check, &self, error) : new_audit(map, &self, error);
    if (status != SHOAL_OK)
        return status;
    if (self->progress.volumes_left > table_count(&map->volumes))
        return error_set(error, SHOAL_TOO_LARGE, "the check already has every volume");
    if (item->all)
        for (table_entry *entry = table_first(&map->volumes); entry; entry = table_next(entry))
            include(map, self, CONTAINER_OF(entry, volume, entry));
    for (size_t i = 0; !item->all && i < item->volumes.count; i++)
        include(map, self, tracker_find(map, item->volumes.items[i]));
    *out = self->progress;
    return SHOAL_OK;
}

static bool is_awaited(const cluster_map *map, const replica *copy, const volume_health *found)
{
    if (!copy->listed || copy->failures >= ORDER_FAILURES_STUCK)
        return false;
    if (!copy->node->up)
        return copy->node->late && map->now_us < map->settling_until_us;
    if (copy->state == REPLICA_ABSENT)
        return found->readable && listing_can_fill(copy);
    return copy->verify == VERIFY_NOW || copy->state == REPLICA_UNCHECKED ||
           (copy->order && copy->order->verify == VERIFY_NOW);
}

/* False if there is still work to wait for. */
static bool tally(cluster_map *map, check_progress *progress, const pending_volume *item)
{
    const volume *subject = tracker_find(map, item->volume);
    if (subject && subject->live.slots) {
        volume_health found = volume_health_of(subject);
        EACH_REPLICA (copy, subject)
            if (is_awaited(map, copy, &found))
                return false;
        EACH_REPLICA (copy, subject) {
            bool verified = replica_is_readable(copy) && copy->verify != VERIFY_NOW;
            progress->copies_verified += copy->listed && verified;
            progress->copies_skipped += copy->listed && !verified;
        }
        progress->chunks_mended += subject->mended_chunks - item->mended_before;
    }
    progress->volumes_left--;
    progress->bytes_left -= item->bytes;
    return true;
}

shoal_status audit_progress(cluster_map *map, uint64_t id, check_progress *out, shoal_error *error)
{
    audit *self;
    shoal_status status = find_audit(map, id, &self, error);
    if (status != SHOAL_OK)
        return status;
    pending_volume *pending = (pending_volume *)(void *)self->pending.data;
    size_t count = self->pending.size / sizeof *pending;
    if (self->cursor >= count)
        self->cursor = 0;
    for (size_t looks = 0; looks < LOOKS_PER_CALL && self->cursor < count; looks++) {
        if (tally(map, &self->progress, &pending[self->cursor]))
            pending[self->cursor] = pending[--count];
        else
            self->cursor++;
    }
    self->pending.size = count * sizeof *pending;
    if (count && map->log.failure.status != SHOAL_OK)
        return error_set(error, SHOAL_IO, "the NameNode cannot write its journal: %s",
                         map->log.failure.message);
    *out = self->progress;
    return SHOAL_OK;
}

/* ---- What is lost ---------------------------------------------------------------------------- */

static int by_value(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static number_list missing_after(const cluster_map *map, uint64_t after, arena *memory)
{
    uint64_t *ids = arena_new(memory, (map->totals.missing + 1) * sizeof *ids);
    size_t count = 0;
    size_t seen = 0;
    for (table_entry *entry = table_first(&map->volumes); seen < map->totals.missing;
         entry = table_next(entry)) {
        const volume *subject = CONTAINER_OF(entry, volume, entry);
        seen += subject->condition.missing;
        if (subject->condition.missing && subject->id > after)
            ids[count++] = subject->id;
    }
    qsort(ids, count, sizeof *ids, by_value);
    return (number_list){ids, count};
}

static bool has_offline_copy(const volume *subject)
{
    EACH_REPLICA (copy, subject)
        if (copy->state == REPLICA_ABSENT ? copy->node->disk_problems.size > 0 : !copy->node->up)
            return true;
    return false;
}

shoal_status audit_lost(cluster_map *map, const lost_item *item, arena *memory, lost_result *out,
                        shoal_error *error)
{
    number_list ids = missing_after(map, item->after, memory);
    lost_volume *lost = arena_new(memory, (MIN(ids.count, LOST_REPLY_VOLUMES) + 1) * sizeof *lost);
    *out = (lost_result){.volumes.items = lost};
    size_t reply_bytes = 0;
    for (size_t i = 0; i < ids.count; i++) {
        if (i == LOST_REPLY_VOLUMES || reply_bytes > LOST_REPLY_BYTES) {
            out->next = ids.items[i - 1];
            break;
        }
        const volume *subject = tracker_find(map, ids.items[i]);
        bytes slots;
        shoal_status status = volume_health_lost_slots(map, subject, memory, &slots, error);
        if (status != SHOAL_OK)
            return status;
        reply_bytes += slots.size;
        if (slots.data)
            lost[out->volumes.count++] =
                (lost_volume){subject->id, slots, has_offline_copy(subject)};
    }
    return SHOAL_OK;
}

#include "nodes/datanode/appender.h"

#include "nodes/datanode/folder_monitor.h"
#include "nodes/datanode/holdings.h"
#include "src/base/log.h"

#include <inttypes.h>
#include <stdlib.h>

/* Below this, writing the same again in zeros costs less than the journal commit that it saves. */
enum { PADDED_COMMIT_BYTES_MAX = 32 << 10 };

/* One replica's part of a batch. */
typedef struct {
    holding *held;
    append_list appends;
    shoal_error failure;
} group;

/* How many are written before any is synced, so that the disk has them all in hand at once. */
enum { GROUPS_MAX = 16 };

void appender_set_failure(shoal_error **failure, const shoal_error *error)
{
    if (!*failure)
        *failure = memcpy(memory_new(sizeof *error), error, sizeof *error);
}

/* Moves out of `waiting` its first append and all the others for the same replica. */
static void form_group(group *self, append_list *waiting)
{
    append_list rest = STAILQ_HEAD_INITIALIZER(rest);
    self->held = STAILQ_FIRST(waiting)->held;
    self->failure.status = SHOAL_OK;
    STAILQ_INIT(&self->appends);
    while (!STAILQ_EMPTY(waiting)) {
        append *next = STAILQ_FIRST(waiting);
        STAILQ_REMOVE_HEAD(waiting, link);
        append_list *into = next->held == self->held ? &self->appends : &rest;
        STAILQ_INSERT_TAIL(into, next, link);
    }
    STAILQ_CONCAT(waiting, &rest);
}

/* Collects the records that may be written, and gives their size. */
static uint64_t admit(group *self, buffer *records)
{
    uint64_t size = 0;
    append *next = NULL;
    STAILQ_FOREACH (next, &self->appends, link) {
        shoal_error error;
        shoal_status status =
            write_quota_admit(self->held->quota, &next->terms, &next->chunk, &error);
        next->repeated = status == SHOAL_EXISTS;
        if (status == SHOAL_OK) {
            buffer_append(records, bytes_at(&next->chunk, sizeof next->chunk));
            size += record_size(next->chunk.data.size);
        } else if (!next->repeated) {
            appender_set_failure(&next->failure, &error);
        }
    }
    return size;
}

/* Takes the replica's write lock, and keeps it for commit(). */
static void stage(datanode *node, group *self, bool alone)
{
    holding *held = self->held;
    shoal_status status = holding_load(node, held, &self->failure);
    pthread_mutex_lock(&held->replica.write_lock);
    if (!held->open)
        status = error_set(&self->failure, STATUS_SEALED, "volume %016" PRIx64 " is not open here",
                           held->replica.id.volume);
    if (status != SHOAL_OK)
        return;
    buffer records = {0};
    uint64_t size = admit(self, &records);
    uint64_t start = held->replica.staged_end;
    if (size > 0 && folder_require_room(held->folder, size, false, &self->failure) == SHOAL_OK &&
        replica_stage(&held->replica, (const record *)records.data, records.size / sizeof(record),
                      size <= PADDED_COMMIT_BYTES_MAX, &self->failure) == SHOAL_OK &&
        !alone)
        disk_advise(&held->replica.file, DISK_WILL_SYNC, start, 0);
    buffer_free(&records);
}

static void commit(datanode *node, group *self)
{
    holding *held = self->held;
    if (self->failure.status == SHOAL_OK)
        (void)replica_commit(&held->replica, &self->failure);
    pthread_mutex_unlock(&held->replica.write_lock);
    if (self->failure.status == SHOAL_OK) {
        catalog_note_change(node->catalog, held, false);
    } else if (held->open) {
        log_warning("closing volume %016" PRIx64 ": %s", held->replica.id.volume,
                    self->failure.message);
        holding_close(node, held);
        folder_monitor_suspect(held->folder->monitor, self->failure.status);
    }
}

/* The first write to the slot is synced by now, so it is enough that the bytes are the same. */
static shoal_status compare_with_stored(datanode *node, const append *repeat, shoal_error *error)
{
    replica *copy = &repeat->held->replica;
    read_item whole = {.slot = repeat->chunk.slot, .length = CHUNK_MAX};
    replica_range range;
    shoal_status status = replica_locate(copy, &whole, &range, error);
    if (status != SHOAL_OK)
        return status;
    read_result stored;
    uint8_t *room = memory_resize(NULL, range.blocks_length + 1);
    status = replica_read(copy, &range, true, room, &stored, error);
    if (status == SHOAL_OK && !bytes_equal(stored.data, repeat->chunk.data))
        status =
            error_set(error, SHOAL_EXISTS, "slot %u of volume %016" PRIx64 " holds other bytes",
                      whole.slot, copy->id.volume);
    free(room);
    holding_note_damage(node, repeat->held);
    return status;
}

static void conclude(datanode *node, group *self)
{
    append *next = NULL;
    STAILQ_FOREACH (next, &self->appends, link) {
        shoal_error error;
        if (self->failure.status != SHOAL_OK)
            appender_set_failure(&next->failure, &self->failure);
        else if (next->repeated && compare_with_stored(node, next, &error) != SHOAL_OK)
            appender_set_failure(&next->failure, &error);
    }
}

static void run_batch(void *node, task_list *batch)
{
    append_list waiting = STAILQ_HEAD_INITIALIZER(waiting);
    task *work = NULL;
    STAILQ_FOREACH (work, batch, link)
        STAILQ_CONCAT(&waiting, &CONTAINER_OF(work, append_set, task)->appends);

    while (!STAILQ_EMPTY(&waiting)) {
        group groups[GROUPS_MAX];
        size_t count = 0;
        for (; count < GROUPS_MAX && !STAILQ_EMPTY(&waiting); count++) {
            form_group(&groups[count], &waiting);
            stage(node, &groups[count], count == 0 && STAILQ_EMPTY(&waiting));
        }
        for (size_t i = 0; i < count; i++) {
            commit(node, &groups[i]);
            conclude(node, &groups[i]);
        }
    }
    while ((work = task_list_pop(batch)))
        work->run(work);
}

work_pool *appender_new(datanode *node)
{
    return work_pool_new_batching("appender", run_batch, node);
}

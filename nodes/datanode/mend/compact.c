/*
 * Compaction copies the live records to a draft of the replica's next generation, renames that, and
 * only then removes the old one. Either generation holds every live slot, so a crash at any point
 * is safe, and reads use the old one until the catalog has the new.
 */
#include "nodes/datanode/folder_monitor.h"
#include "nodes/datanode/holdings.h"
#include "nodes/datanode/mend/job.h"
#include "src/base/bitmap.h"
#include "src/base/log.h"

/* The size that the file would have afterwards. */
static uint64_t compacted_size(mend_job *self)
{
    bytes live = self->item->live;
    uint64_t size = STAMP_SIZE;
    for (uint32_t slot = 0; slot < live.size * 8; slot++) {
        slot_entry entry =
            bitmap_has(live, slot) ? replica_find(&self->held->replica, slot) : (slot_entry){0};
        size += entry.offset != 0 ? record_size(entry.length) : 0;
    }
    return size;
}

static shoal_status copy_live(mend_job *self, holding *draft, shoal_error *error)
{
    replica *old = &self->held->replica;
    buffer wanted = {0};
    replica_batch batch = {0};
    shoal_status status = SHOAL_OK;
    buffer_append(&wanted, self->item->live);
    while (status == SHOAL_OK && replica_gather(old, &wanted, &batch)) {
        if (batch.new_damage)
            old->damaged = true;
        if (batch.bad_count > 0)
            status = error_set(error, SHOAL_CORRUPT, "slot %u of %s is damaged", batch.bad[0],
                               old->file.name);
        if (status == SHOAL_OK)
            status = mend_job_append(draft, batch.good, batch.good_count, true, error);
        if (status == SHOAL_OK)
            status = mend_job_pace(self, false, error);
    }
    replica_batch_free(&batch);
    buffer_free(&wanted);
    return status == SHOAL_OK ? mend_job_commit(draft, error) : status;
}

/* A folder that comes back keeps the newest generation that it finds, and removes the others. */
static bool has_left_with_its_folder(holding *old)
{
    pthread_mutex_lock(&old->replica.write_lock);
    bool dropped = old->replica.removed;
    pthread_mutex_unlock(&old->replica.write_lock);
    return old->retired && !dropped;
}

static shoal_status rewrite(mend_job *self, shoal_error *error)
{
    holding *old = self->held;
    replica_id id = old->replica.id;
    id.generation++;
    holding *next = catalog_new_holding(old->folder, id, 0);
    next->mending = true;
    /* An earlier attempt may have failed to remove what it made. */
    shoal_status status = replica_remove_files(old->replica.disk, id, error);
    if (status == SHOAL_OK)
        status = replica_create(&next->replica, FILE_DRAFT, error);
    if (status == SHOAL_OK)
        status = copy_live(self, next, error);
    bool may_be_published = status == SHOAL_OK;
    if (status == SHOAL_OK)
        status = replica_publish(&next->replica, error);
    if (status == SHOAL_OK && !catalog_replace(self->node->catalog, old, next))
        status = error_set(error, SHOAL_NOT_FOUND, "the replica has gone while it was compacted");
    if (status != SHOAL_OK) {
        folder_monitor_suspect(old->folder->monitor, status);
        if (!may_be_published || !has_left_with_its_folder(old))
            (void)replica_remove(&next->replica, NULL);
        catalog_destroy_holding(&next);
        return status;
    }
    self->held = next;
    log_info("compacted %s", old->replica.file.name);
    return holding_remove(self->node, old, error);
}

shoal_status mend_job_compact(mend_job *self, shoal_error *error)
{
    uint64_t size = compacted_size(self);
    if (size == replica_summarize(&self->held->replica).stored_bytes)
        return SHOAL_OK;
    folder *home = self->held->folder;
    pthread_mutex_lock(&home->compacting);
    catalog_tidy(self->node->catalog, home);
    shoal_status status = folder_monitor_remember(home->monitor, error);
    if (status == SHOAL_OK)
        status = folder_require_room(home, size, true, error);
    if (status == SHOAL_OK)
        status = rewrite(self, error);
    pthread_mutex_unlock(&home->compacting);
    return status;
}

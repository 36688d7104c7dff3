/* The mend order: check what is here, fetch what is not, and then perhaps compact. */
#include "nodes/datanode/folder_monitor.h"
#include "nodes/datanode/holdings.h"
#include "nodes/datanode/mend/job.h"
#include "src/base/bitmap.h"
#include "src/base/clock.h"
#include "src/base/log.h"

#include <inttypes.h>

static shoal_status claim(mend_job *self, shoal_error *error)
{
    const mend_item *item = self->item;
    shoal_status status = holding_find(self->node, &item->order, &self->held, error);
    if (status != SHOAL_OK && item->create)
        return holding_create(self->node, &item->order, item->live_bytes, NULL, &self->held, error);
    if (status != SHOAL_OK || !atomic_exchange(&self->held->mending, true))
        return status;
    catalog_release(self->node->catalog, self->held);
    self->held = NULL;
    return error_set(error, SHOAL_BUSY, "the replica is already being mended");
}

static void find_lacking(mend_job *self)
{
    bytes live = self->item->live;
    self->lacking.size = self->lacking_count = 0;
    buffer_append(&self->lacking, live);
    for (uint32_t slot = 0; slot < live.size * 8; slot++) {
        if (!bitmap_has(live, slot))
            continue;
        slot_entry entry = replica_find(&self->held->replica, slot);
        if (entry.offset != 0 && !entry.bad)
            bitmap_clear(self->lacking.data, slot);
        else
            self->lacking_count++;
    }
}

static void judge(replica *copy, const replica_batch *batch)
{
    pthread_mutex_lock(&copy->write_lock);
    for (size_t i = 0; i < batch->good_count; i++)
        replica_judge(copy, batch->good[i].slot, false);
    for (size_t i = 0; i < batch->bad_count; i++)
        replica_judge(copy, batch->bad[i], true);
    pthread_mutex_unlock(&copy->write_lock);
}

/* Reads those slots from the medium, and notes in the index how each is. */
static shoal_status verify(mend_job *self, bytes slots, shoal_error *error)
{
    replica *copy = &self->held->replica;
    buffer wanted = {0};
    replica_batch batch = {0};
    size_t bad_count = 0;
    shoal_status status = SHOAL_OK;
    buffer_append(&wanted, slots);
    while (status == SHOAL_OK && replica_gather(copy, &wanted, &batch)) {
        judge(copy, &batch);
        bad_count += batch.new_damage ? batch.bad_count : 0;
        status = mend_job_pace(self, false, error);
    }
    if (bad_count > 0) {
        log_warning("%s has damaged chunks: %zu", copy->file.name, bad_count);
        folder_monitor_suspect(self->held->folder->monitor, SHOAL_IO);
    }
    replica_batch_free(&batch);
    buffer_free(&wanted);
    return status;
}

static shoal_status check(mend_job *self, shoal_error *error)
{
    replica *copy = &self->held->replica;
    bool damaged = atomic_exchange(&copy->damaged, false);
    bytes suspects = self->item->live;
    if (damaged || self->item->verify) {
        disk_advise(&copy->file, DISK_READ_AFRESH, 0, 0);
    } else {
        /* What was bad last time may have been a passing fault, and may be the only copy. */
        find_lacking(self);
        if (self->lacking_count == 0)
            return SHOAL_OK;
        suspects = buffer_bytes(&self->lacking);
    }
    shoal_status status = verify(self, suspects, error);
    if (status != SHOAL_OK && damaged)
        copy->damaged = true;
    find_lacking(self);
    return status;
}

static shoal_status make_whole(mend_job *self, shoal_error *error)
{
    shoal_status status = check(self, error);
    if (status == SHOAL_OK)
        status = mend_job_fetch(self, error);
    /* What has been fetched is worth keeping even if the rest failed. */
    shoal_status committed = mend_job_commit(self->held, status == SHOAL_OK ? error : NULL);
    /* The result may never arrive, and a failure does not say that the replica is not whole. */
    if (self->lacking_count > 0 || (self->result.fetched_chunks > 0 && committed != SHOAL_OK))
        self->held->replica.damaged = true;
    return status == SHOAL_OK ? committed : status;
}

static shoal_status mend_held(mend_job *self, shoal_error *error)
{
    holding_close(self->node, self->held);
    shoal_status status = holding_confirm(self->node, self->held, error);
    if (status == SHOAL_OK)
        status = make_whole(self, error);
    if (status != SHOAL_OK || !self->item->compact)
        return status;
    status = mend_job_compact(self, error);
    if (status != SHOAL_CORRUPT)
        return status;
    /* It has come upon damage. If that cannot be mended the old file stays, since its bad records
     * may be all that is left of them. */
    status = make_whole(self, error);
    if (status == SHOAL_OK)
        status = mend_job_compact(self, error);
    return status == SHOAL_CORRUPT && self->lacking_count > 0 ? SHOAL_OK : status;
}

static shoal_status mend(mend_job *self, shoal_error *error)
{
    catalog *holdings = self->node->catalog;
    if (self->item->live.size > VOLUME_SLOTS_MAX / 8)
        return error_set(error, SHOAL_TOO_LARGE, "a volume has at most %d slots", VOLUME_SLOTS_MAX);
    if (self->node->stopping)
        return error_set(error, SHOAL_UNAVAILABLE, "the DataNode is stopping");
    shoal_status status = membership_accept(&self->node->membership, &self->item->order, error);
    if (status == SHOAL_OK)
        status = claim(self, error);
    if (status != SHOAL_OK)
        return status;
    status = mend_held(self, error);
    if (self->result.fetched_chunks > 0)
        log_info("repaired %s from other copies; chunks fetched: %" PRIu32,
                 self->held->replica.file.name, self->result.fetched_chunks);
    self->result.replica = catalog_report(self->held);
    if (self->lacking_count > 0)
        self->result.missing = buffer_bytes(&self->lacking);
    folder *home = self->held->folder;
    self->held->mending = false;
    catalog_note_change(holdings, self->held, false);
    catalog_release(holdings, self->held);
    catalog_tidy(holdings, home);
    return status;
}

static void run(task *work)
{
    call *incoming = CONTAINER_OF(work, call, task);
    for (const mend_item *item = call_next(incoming); item; item = call_next(incoming)) {
        mend_job job = {.node = incoming->context, .item = item, .rested_us = clock_now_us()};
        shoal_error error;
        if (mend(&job, &error) == SHOAL_OK)
            call_answer(incoming, &job.result);
        else
            call_fail(incoming, &error);
        buffer_free(&job.lacking);
    }
    call_finish(incoming);
}

void serve_mend(void *context, call *incoming)
{
    datanode *node = context;
    const mend_item *item = call_next(incoming);
    bool bulk = item && (item->create || item->verify || item->compact);
    work_pool_push(bulk ? node->menders : node->checkers, &incoming->task, run);
}

#include "nodes/datanode/mend/job.h"

#include "nodes/datanode/folder_monitor.h"
#include "src/base/clock.h"

#include <unistd.h>

/* While there are clients, background work gets a quarter of the time. */
enum { REST_PER_WORK = 3 };
#define REST_US_MAX (500 * US_PER_MS)

/* Bounds the dirty pages that a client's sync may have to wait behind. */
enum { UNSYNCED_BYTES_MAX = 32 << 20 };

shoal_status mend_job_pace(mend_job *self, bool at_source, shoal_error *error)
{
    if (self->node->stopping)
        return error_set(error, SHOAL_UNAVAILABLE, "the DataNode is stopping");
    if (self->held->retired)
        return error_set(error, SHOAL_NOT_FOUND, "the replica has gone while it was being mended");
    int64_t worked_us = clock_now_us() - self->rested_us;
    if (!self->item->urgent && (at_source || datanode_has_clients(self->node)))
        usleep((useconds_t)MIN(REST_PER_WORK * worked_us, REST_US_MAX));
    self->rested_us = clock_now_us();
    return SHOAL_OK;
}

/* Nobody has asked for these bytes, so they should not push out of memory those that are read. */
static shoal_status commit_and_uncache(replica *copy, shoal_error *error)
{
    uint64_t start = copy->index.end;
    shoal_status status = replica_commit(copy, error);
    if (status == SHOAL_OK)
        disk_advise(&copy->file, DISK_READ_AFRESH, start, copy->index.end - start);
    return status;
}

shoal_status mend_job_append(holding *into, const record *records, size_t count,
                             bool may_use_reserve, shoal_error *error)
{
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += record_size(records[i].data.size);
    shoal_status status = folder_require_room(into->folder, size, may_use_reserve, error);
    if (status != SHOAL_OK || count == 0)
        return status;
    replica *copy = &into->replica;
    pthread_mutex_lock(&copy->write_lock);
    uint64_t start = copy->staged_end;
    status = replica_stage(copy, records, count, false, error);
    if (status == SHOAL_OK && copy->staged_end - copy->index.end >= UNSYNCED_BYTES_MAX)
        status = commit_and_uncache(copy, error);
    else if (status == SHOAL_OK)
        disk_advise(&copy->file, DISK_WILL_SYNC, start, size);
    pthread_mutex_unlock(&copy->write_lock);
    folder_monitor_suspect(into->folder->monitor, status);
    return status;
}

shoal_status mend_job_commit(holding *into, shoal_error *error)
{
    pthread_mutex_lock(&into->replica.write_lock);
    shoal_status status = replica_commit(&into->replica, error);
    replica_settle(&into->replica);
    pthread_mutex_unlock(&into->replica.write_lock);
    folder_monitor_suspect(into->folder->monitor, status);
    return status;
}

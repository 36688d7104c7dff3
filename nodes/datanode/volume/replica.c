/* A replica's life, and writing to it. */
#include "nodes/datanode/volume/replica.h"

#include <stdlib.h>

enum {
    CHECKPOINT_BYTES = 16 << 20, /* about the most that a restart has to scan */
    PADDING_BYTES = 256 << 10,
    PAGE_BYTES = 4096,
    WRITE_BYTES = 512 << 10,
    WRITE_RECORDS_MAX = 512, /* two parts each, in one call */
};

void replica_init(replica *self, disk *folder, replica_id id, uint64_t stored_bytes)
{
    *self = (replica){.disk = folder, .id = id, .summary = {stored_bytes, stored_bytes, 0}};
    pthread_mutex_init(&self->write_lock, NULL);
    pthread_mutex_init(&self->lock, NULL);
    slot_index_clear(&self->index);
}

void replica_unload(replica *self)
{
    self->loaded = false;
    disk_close(&self->file);
    slot_index_clear(&self->index);
    buffer_free(&self->stored_index.unsaved_steps);
    buffer_free(&self->staged_steps);
}

void replica_free(replica *self)
{
    replica_unload(self);
    pthread_mutex_destroy(&self->write_lock);
    pthread_mutex_destroy(&self->lock);
}

shoal_status replica_create(replica *self, replica_file_kind kind, shoal_error *error)
{
    shoal_status status =
        disk_open(self->disk, replica_name(self->id, kind).text, DISK_NEW, &self->file, error);
    if (status != SHOAL_OK)
        return status;
    stamp start = replica_stamp(self->id, kind);
    status = stamp_write(&self->file, &start, error);
    if (status == SHOAL_OK)
        status = disk_sync(&self->file, error);
    if (status == SHOAL_OK && kind == FILE_VOLUME)
        status = disk_sync_names(self->disk, error);
    if (status != SHOAL_OK) {
        (void)disk_remove(self->disk, self->file.name, NULL);
        disk_close(&self->file);
        return status;
    }
    self->staged_end = self->file_size = STAMP_SIZE;
    self->stored_index = (index_file){.covered = STAMP_SIZE};
    self->summary = (replica_summary){.stored_bytes = STAMP_SIZE};
    self->inspected = true;
    self->loaded = true;
    return SHOAL_OK;
}

shoal_status replica_publish(replica *self, shoal_error *error)
{
    replica_file_name name = replica_name(self->id, FILE_VOLUME);
    shoal_status status = disk_rename(self->disk, self->file.name, name.text, error);
    if (status != SHOAL_OK)
        return status;
    memcpy(self->file.name, name.text, sizeof name.text);
    return disk_sync_names(self->disk, error);
}

shoal_status replica_remove_files(disk *folder, replica_id id, shoal_error *error)
{
    shoal_status status = SHOAL_OK;
    for (replica_file_kind kind = 0; kind < FILE_KINDS && status == SHOAL_OK; kind++)
        status = disk_remove(folder, replica_name(id, kind).text, error);
    return status == SHOAL_OK ? disk_sync_names(folder, error) : status;
}

shoal_status replica_remove(replica *self, shoal_error *error)
{
    pthread_mutex_lock(&self->write_lock);
    self->removed = true;
    pthread_mutex_unlock(&self->write_lock);
    return replica_remove_files(self->disk, self->id, error);
}

replica_summary replica_summarize(replica *self)
{
    pthread_mutex_lock(&self->lock);
    replica_summary summary = self->summary;
    pthread_mutex_unlock(&self->lock);
    return summary;
}

size_t replica_memory_bytes(const replica *self)
{
    return self->index.capacity * sizeof(slot_entry) + self->stored_index.unsaved_steps.capacity +
           self->staged_steps.capacity;
}

record_place replica_place(const replica *self, uint64_t offset)
{
    return (record_place){self->id.replica, self->id.generation, (uint32_t)offset};
}

void replica_advance(replica *self, const index_step *steps, size_t count)
{
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < count; i++)
        slot_index_apply(&self->index, steps[i]);
    self->summary = (replica_summary){self->index.end, self->index.chunk_bytes, self->index.chunks};
    pthread_mutex_unlock(&self->lock);
    buffer_append(&self->stored_index.unsaved_steps, bytes_at(steps, count * sizeof *steps));
}

static void checkpoint(replica *self)
{
    if (!self->removed)
        (void)index_file_save(&self->stored_index, self->disk, self->id, NULL);
}

static void trim(replica *self)
{
    if (self->file_size > self->staged_end)
        (void)disk_truncate(&self->file, self->staged_end, NULL);
    self->file_size = self->staged_end;
}

/* Gives up on what is staged. Should the cut fail too, later records simply overwrite it. */
static shoal_status discard(replica *self, shoal_status status)
{
    self->staged_steps.size = 0;
    self->staged_end = self->index.end;
    trim(self);
    return status;
}

static shoal_status write_records(replica *self, const record *records, size_t count,
                                  shoal_error *error)
{
    uint8_t heads[WRITE_RECORDS_MAX][RECORD_HEAD_MAX];
    struct iovec parts[2 * WRITE_RECORDS_MAX];
    uint64_t end = self->staged_end;
    for (size_t i = 0; i < count; i++) {
        bytes data = records[i].data;
        record_put_head(&records[i], replica_place(self, end), heads[i]);
        parts[2 * i] = (struct iovec){heads[i], record_head_size(data.size)};
        parts[2 * i + 1] = (struct iovec){(void *)data.data, data.size};
        index_step step = {records[i].slot, STEP_RECORD, (uint32_t)data.size};
        buffer_append(&self->staged_steps, bytes_at(&step, sizeof step));
        end += record_size(data.size);
    }
    if (end > REPLICA_FILE_MAX)
        return error_set(error, SHOAL_TOO_LARGE, "%s cannot grow any further", self->file.name);
    uint64_t start = self->staged_end;
    self->staged_end = end;
    self->file_size = MAX(self->file_size, end);
    return disk_write_parts(&self->file, start, parts, 2 * count, error);
}

/* In step with the file, so that a volume that is hardly used takes hardly any room. */
static void add_padding(replica *self)
{
    size_t size = MIN(self->staged_end, PADDING_BYTES);
    void *zeros = memory_new(size);
    (void)disk_write(&self->file, self->staged_end, bytes_at(zeros, size), NULL);
    free(zeros);
    self->file_size += size;
}

shoal_status replica_stage(replica *self, const record *records, size_t count, bool pad,
                           shoal_error *error)
{
    for (size_t done = 0; done < count;) {
        size_t some = 0;
        for (size_t size = 0;
             done + some < count && some < WRITE_RECORDS_MAX && size < WRITE_BYTES;)
            size += records[done + some++].data.size;
        uint64_t start = self->staged_end - self->staged_end % PAGE_BYTES;
        shoal_status status = write_records(self, records + done, some, error);
        if (status != SHOAL_OK)
            return discard(self, status);
        done += some;
        /* The disk works on this piece while we copy the next. Its last page is not complete. */
        uint64_t size = self->staged_end - self->staged_end % PAGE_BYTES - start;
        if (done < count && size > 0)
            disk_advise(&self->file, DISK_WILL_SYNC, start, size);
    }
    if (pad && self->staged_end == self->file_size)
        add_padding(self);
    return SHOAL_OK;
}

shoal_status replica_commit(replica *self, shoal_error *error)
{
    if (self->staged_steps.size == 0)
        return SHOAL_OK;
    shoal_status status = disk_sync(&self->file, error);
    if (status != SHOAL_OK)
        return discard(self, status);
    replica_advance(self, (const index_step *)self->staged_steps.data,
                    self->staged_steps.size / sizeof(index_step));
    self->staged_steps.size = 0;
    if (self->index.end - self->stored_index.covered >= CHECKPOINT_BYTES)
        checkpoint(self);
    return SHOAL_OK;
}

void replica_judge(replica *self, uint32_t slot, bool bad)
{
    if ((bool)slot_index_get(&self->index, slot).bad != bad)
        replica_advance(self, &(index_step){slot, bad ? STEP_BAD : STEP_GOOD, 0}, 1);
}

void replica_settle(replica *self)
{
    trim(self);
    checkpoint(self);
    if (self->staged_steps.size == 0)
        buffer_free(&self->staged_steps);
}

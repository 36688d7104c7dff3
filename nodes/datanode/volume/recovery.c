/* Loading a replica: the stored index as far as it holds, then a scan of whatever follows it. */
#include "nodes/datanode/volume/replica.h"

#include "src/base/log.h"

#include <stdlib.h>

enum { SCAN_WINDOW_BYTES = 4 << 20, PAGE_BYTES_MAX = 2 << 20 };

typedef struct {
    replica *replica;
    uint64_t size; /* of the file */
    buffer window;
    uint64_t window_offset;
} scanner;

/* The file from `offset` on: all the rest, or at least enough for any record. */
static shoal_status scanner_view(scanner *self, uint64_t offset, bytes *out, shoal_error *error)
{
    if (self->window_offset + self->window.size < MIN(offset + RECORD_MAX, self->size)) {
        size_t size = MIN(self->size - offset, SCAN_WINDOW_BYTES);
        self->window.size = 0;
        uint8_t *room = buffer_reserve(&self->window, size);
        shoal_status status = disk_read(&self->replica->file, offset, room, size, error);
        if (status != SHOAL_OK)
            return status;
        self->window.size = size;
        self->window_offset = offset;
    }
    size_t skipped = offset - self->window_offset;
    *out = bytes_slice(buffer_bytes(&self->window), skipped, self->window.size - skipped);
    return SHOAL_OK;
}

static void admit(replica *self, const record *found, uint64_t offset)
{
    bool good = record_verify(found, 0, found->data);
    if (!good && slot_index_get(&self->index, found->slot).offset != 0)
        return; /* a repair that was torn: the older record is no worse */
    if (offset > self->index.end)
        replica_advance(self, &(index_step){0, STEP_GAP, (uint32_t)offset - self->index.end}, 1);
    replica_advance(self, &(index_step){found->slot, STEP_RECORD, (uint32_t)found->data.size}, 1);
    replica_judge(self, found->slot, !good);
}

/* Goes on past anything bad, since what follows it may have been acknowledged. */
static shoal_status scan(replica *self, shoal_error *error)
{
    scanner file = {.replica = self, .size = MIN(self->file_size, REPLICA_FILE_MAX)};
    shoal_status status = SHOAL_OK;
    for (uint64_t offset = self->index.end; offset < file.size;) {
        bytes rest;
        record found;
        status = scanner_view(&file, offset, &rest, error);
        if (status != SHOAL_OK)
            break;
        if (record_get_head(rest, replica_place(self, offset), &found) &&
            record_size(found.data.size) <= rest.size) {
            admit(self, &found, offset);
            offset += record_size(found.data.size);
        } else {
            offset += record_skip_garbage(rest);
        }
    }
    buffer_free(&file.window);
    return status;
}

static shoal_status recover_tail(replica *self, shoal_error *error)
{
    if (self->file_size <= self->index.end)
        return SHOAL_OK;
    /* A process that was killed leaves pages that are not on the disk yet, and a sync that failed
     * leaves pages that never will be. So write out the first kind, and forget the second. */
    shoal_status status = disk_sync(&self->file, error);
    if (status != SHOAL_OK)
        return status;
    disk_advise(&self->file, DISK_READ_AFRESH, self->index.end - self->index.end % PAGE_BYTES_MAX,
                0);
    return scan(self, error);
}

/* Damage tends to be at the end of a file, and one record shows it without reading the rest. */
static void inspect_last_record(replica *self)
{
    read_item last = {.length = CHUNK_MAX};
    for (uint32_t slot = 0; slot < self->index.capacity; slot++) {
        if (self->index.entries[slot].offset > self->index.entries[last.slot].offset)
            last.slot = slot;
    }
    replica_range range;
    if (replica_locate(self, &last, &range, NULL) != SHOAL_OK)
        return;
    uint8_t *room = memory_resize(NULL, range.blocks_length + 1);
    (void)replica_read(self, &range, true, room, &(read_result){0}, NULL);
    free(room);
}

static shoal_status check_stamp(replica *self, shoal_error *error)
{
    stamp expected = replica_stamp(self->id, FILE_VOLUME);
    shoal_status status = stamp_expect(&self->file, &expected, error);
    if (status != SHOAL_CORRUPT)
        return status;
    log_warning("the start of %s is damaged; writing it again", self->file.name);
    self->damaged = true;
    self->file_size = MAX(self->file_size, STAMP_SIZE);
    return stamp_write(&self->file, &expected, error);
}

static shoal_status load(replica *self, shoal_error *error)
{
    replica_file_name name = replica_name(self->id, FILE_VOLUME);
    if (self->removed)
        return error_set(error, SHOAL_NOT_FOUND, "%s has been removed", name.text);
    shoal_status status = disk_open(self->disk, name.text, DISK_EXISTING, &self->file, error);
    if (status == SHOAL_OK)
        status = disk_size(self->disk, name.text, &self->file_size, error);
    if (status == SHOAL_OK)
        status = check_stamp(self, error);
    if (status == SHOAL_OK)
        status = index_file_load(&self->stored_index, self->disk, self->id, self->file_size,
                                 &self->index, error);
    if (status == SHOAL_OK && !self->inspected)
        inspect_last_record(self);
    if (status == SHOAL_OK)
        status = recover_tail(self, error);
    if (status != SHOAL_OK) {
        replica_unload(self);
        return status;
    }
    replica_advance(self, NULL, 0);
    self->staged_end = self->index.end;
    replica_settle(self);
    self->inspected = true;
    self->loaded = true;
    return SHOAL_OK;
}

shoal_status replica_load(replica *self, shoal_error *error)
{
    if (self->loaded)
        return SHOAL_OK;
    pthread_mutex_lock(&self->write_lock);
    shoal_status status = self->loaded ? SHOAL_OK : load(self, error);
    pthread_mutex_unlock(&self->write_lock);
    return status;
}

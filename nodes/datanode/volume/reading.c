/* Reading from a replica: one range for a client, or a stretch of the file for work in bulk. */
#include "nodes/datanode/volume/replica.h"

#include "src/base/bitmap.h"
#include "src/base/crc32c.h"

#include <inttypes.h>

/* Reading through a gap this small costs less than another call. */
enum { GAP_BYTES_MAX = 32 << 10 };

slot_entry replica_find(replica *self, uint32_t slot)
{
    pthread_mutex_lock(&self->lock);
    slot_entry entry = slot_index_get(&self->index, slot);
    pthread_mutex_unlock(&self->lock);
    return entry;
}

shoal_status replica_locate(replica *self, const read_item *wanted, replica_range *out,
                            shoal_error *error)
{
    slot_entry entry = replica_find(self, wanted->slot);
    if (entry.offset == 0)
        return error_set(error, SHOAL_NOT_FOUND, "volume %016" PRIx64 " has no slot %u here",
                         self->id.volume, wanted->slot);
    uint32_t size = entry.length;
    *out = (replica_range){.place = {wanted->slot, entry}};
    out->offset = MIN(wanted->offset, size);
    out->length = MIN(wanted->length, size - out->offset);
    out->unchecked = wanted->unchecked && out->length == size;
    if (out->length > 0) {
        uint32_t end = MIN(roundup(out->offset + out->length, RECORD_BLOCK_SIZE), size);
        out->blocks_offset = out->offset - out->offset % RECORD_BLOCK_SIZE;
        out->blocks_length = end - out->blocks_offset;
    }
    return SHOAL_OK;
}

void replica_prefetch(replica *self, const replica_range *range)
{
    slot_entry entry = range->place.entry;
    uint32_t head_size = record_head_size(entry.length);
    uint32_t skipped = range->blocks_offset > 0 ? head_size + range->blocks_offset : 0;
    if (skipped > 0)
        disk_advise(&self->file, DISK_WILL_READ, entry.offset, head_size);
    disk_advise(&self->file, DISK_WILL_READ, entry.offset + skipped,
                head_size + range->blocks_offset + range->blocks_length - skipped);
}

static bool get_head(const replica *self, slot_place place, bytes stored, record *out)
{
    return record_get_head(stored, replica_place(self, place.entry.offset), out) &&
           out->slot == place.slot && out->data.size == place.entry.length;
}

/* `parts` are the head and the blocks. */
static shoal_status read_parts(replica *self, const replica_range *range, struct iovec parts[2],
                               bool may_wait, shoal_error *error)
{
    uint64_t offset = range->place.entry.offset;
    if (range->blocks_offset == 0)
        return disk_read_parts(&self->file, offset, parts, 2, may_wait, error);
    uint64_t blocks = offset + parts[0].iov_len + range->blocks_offset;
    shoal_status status = disk_read_parts(&self->file, offset, parts, 1, may_wait, error);
    if (status != SHOAL_OK)
        return status;
    return disk_read_parts(&self->file, blocks, parts + 1, 1, may_wait, error);
}

shoal_status replica_read(replica *self, const replica_range *range, bool may_wait, uint8_t *room,
                          read_result *out, shoal_error *error)
{
    uint8_t head[RECORD_HEAD_MAX];
    size_t head_size = record_head_size(range->place.entry.length);
    struct iovec parts[] = {{head, head_size}, {room, range->blocks_length}};
    shoal_status status = read_parts(self, range, parts, may_wait, error);
    if (status == SHOAL_BUSY)
        return status;
    record found;
    bytes blocks = bytes_at(room, range->blocks_length);
    if (status != SHOAL_OK || !get_head(self, range->place, bytes_at(head, head_size), &found) ||
        (blocks.size > 0 && !range->unchecked &&
         !record_verify(&found, range->blocks_offset / RECORD_BLOCK_SIZE, blocks))) {
        if (!range->place.entry.bad)
            self->damaged = true;
        return error_set(error, SHOAL_CORRUPT, "slot %u of %s %s", range->place.slot,
                         self->file.name,
                         status == SHOAL_OK ? "fails its checksum" : "cannot be read");
    }
    if (range->length > 0 && range->offset > range->blocks_offset)
        memmove(room, room + range->offset - range->blocks_offset, range->length);
    out->data = bytes_at(room, range->length);
    bool whole = range->length == found.data.size;
    out->crc32c = whole ? record_crc32c(&found) : crc32c_extend(0, out->data);
    return SHOAL_OK;
}

shoal_status replica_describe(replica *self, const replica_range *range, chunk_file_result *out,
                              shoal_error *error)
{
    slot_entry entry = range->place.entry;
    uint8_t head[RECORD_HEAD_MAX];
    struct iovec part = {head, record_head_size(entry.length)};
    shoal_status status = disk_read_parts(&self->file, entry.offset, &part, 1, false, error);
    if (status != SHOAL_OK)
        return status;
    record found;
    if (!get_head(self, range->place, bytes_at(head, part.iov_len), &found))
        return error_set(error, SHOAL_CORRUPT, "slot %u of %s fails its checksum",
                         range->place.slot, self->file.name);
    out->offset = entry.offset + part.iov_len;
    out->length = entry.length;
    out->crc32c = record_crc32c(&found);
    return SHOAL_OK;
}

static uint32_t end_of(slot_place place)
{
    return place.entry.offset + record_size(place.entry.length);
}

/* Reads records that lie close together into `room`, and sorts them into good and bad. */
static void gather_run(replica *self, const slot_place *run, size_t count, uint8_t *room,
                       replica_batch *out)
{
    uint32_t start = run[0].entry.offset;
    bool all_read =
        disk_read(&self->file, start, room, end_of(run[count - 1]) - start, NULL) == SHOAL_OK;
    for (size_t i = 0; i < count; i++) {
        uint8_t *stored = room + (run[i].entry.offset - start);
        size_t size = record_size(run[i].entry.length);
        record found;
        /* One bad sector must not condemn its neighbours. */
        bool read =
            all_read || disk_read(&self->file, run[i].entry.offset, stored, size, NULL) == SHOAL_OK;
        if (read && get_head(self, run[i], bytes_at(stored, size), &found) &&
            record_verify(&found, 0, found.data)) {
            buffer_append(&out->good_memory, bytes_at(&found, sizeof found));
        } else {
            out->new_damage |= !run[i].entry.bad;
            buffer_append(&out->bad_memory, bytes_at(&run[i].slot, sizeof run[i].slot));
        }
    }
}

bool replica_gather(replica *self, buffer *wanted, replica_batch *out)
{
    pthread_mutex_lock(&self->lock);
    size_t count = slot_index_select(&self->index, buffer_bytes(wanted), FETCH_BYTES, &out->places);
    pthread_mutex_unlock(&self->lock);
    count = MIN(count, FETCH_CHUNKS_MAX);
    const slot_place *places = (const slot_place *)out->places.data;
    uint32_t start = count > 0 ? places[0].entry.offset : 0;
    if (count > 0)
        buffer_reserve(&out->stored, end_of(places[count - 1]) - start);

    out->good_memory.size = out->bad_memory.size = 0;
    out->new_damage = false;
    size_t wanted_bytes = 0;
    for (size_t i = 0, first = 0; i < count; i++) {
        bitmap_clear(wanted->data, places[i].slot);
        if (i + 1 < count && places[i + 1].entry.offset - end_of(places[i]) <= GAP_BYTES_MAX)
            continue;
        uint32_t run_start = places[first].entry.offset;
        gather_run(self, places + first, i + 1 - first, out->stored.data + (run_start - start),
                   out);
        first = i + 1;
        wanted_bytes += end_of(places[i]) - run_start;
    }
    /* Where most of the file is wanted, the disk can read on while the caller deals with this. */
    if (wanted_bytes >= FETCH_BYTES / 2)
        disk_advise(&self->file, DISK_WILL_READ, end_of(places[count - 1]),
                    FETCH_BYTES + CHUNK_MAX);
    out->good = (const record *)out->good_memory.data;
    out->good_count = out->good_memory.size / sizeof *out->good;
    out->bad = (const uint32_t *)out->bad_memory.data;
    out->bad_count = out->bad_memory.size / sizeof *out->bad;
    return count > 0;
}

void replica_batch_free(replica_batch *self)
{
    buffer_free(&self->places);
    buffer_free(&self->stored);
    buffer_free(&self->good_memory);
    buffer_free(&self->bad_memory);
}

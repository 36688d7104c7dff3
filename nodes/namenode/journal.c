#include "nodes/namenode/journal.h"

#include "src/base/buffer.h"
#include "src/base/crc32c.h"
#include "src/base/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

enum {
    SEGMENTS = 2,
    RECORD_ALIGNMENT = 8,
    FIRST_RECORD_AT = sizeof(file_header),
    GROWTH_BYTES = 256 << 10,
    RECYCLE_FROM_BYTES = 1 << 20,
};

static const char MAGIC[] = "SHOALNNJ";
static const char *const NAMES[SEGMENTS] = {"journal.0", "journal.1"};

typedef struct {
    uint64_t number;
    uint32_t size;
    uint32_t crc32c;
    uint64_t check; /* keyed by salt and offset, so that users' bytes never pass for a record */
} record_header;

typedef struct {
    disk_file file;
    uint64_t size_bytes;
    uint64_t last_number; /* of the batches in it that may still be needed */
} segment;

struct journal {
    store_folder *folder;
    segment segments[SEGMENTS];
    size_t current;
    uint64_t offset; /* where the next record goes */
    uint64_t last_number;
    uint64_t appended_bytes;
    bool may_hold_next; /* a record for the next number may be on the disk */
    buffer record;
};

static uint64_t header_check(const journal *self, const record_header *header, uint64_t offset)
{
    return XXH3_64bits_withSeed(header, offsetof(record_header, check),
                                self->folder->salt + offset);
}

static uint64_t record_size(size_t batch_size)
{
    return roundup(sizeof(record_header) + batch_size, RECORD_ALIGNMENT);
}

/* ---- Recovery -------------------------------------------------------------------------------- */

typedef struct {
    uint64_t number;
    size_t segment;
    uint64_t end;
    bytes batch_bytes;
} found_record;

static shoal_status open_segment(journal *self, size_t index, shoal_error *error)
{
    bool is_new = self->folder->is_new;
    disk_file *file = &self->segments[index].file;
    shoal_status status = disk_open(self->folder->disk, NAMES[index],
                                    is_new ? DISK_EXISTING_OR_NEW : DISK_EXISTING, file, error);
    if (status == SHOAL_NOT_FOUND)
        return error_set(error, SHOAL_CORRUPT, "'%s' is missing", NAMES[index]);
    file_header header = file_header_for(MAGIC);
    if (status == SHOAL_OK && is_new)
        status = disk_write(file, 0, bytes_at(&header, sizeof header), error);
    /* A process that was killed may have left a record unsynced, and we are about to serve it. */
    if (status == SHOAL_OK)
        status = disk_sync(file, error);
    return status == SHOAL_OK ? file_header_check(file, MAGIC, error) : status;
}

static shoal_status read_segment(segment *self, buffer *content, shoal_error *error)
{
    shoal_status status = disk_size(self->file.disk, self->file.name, &self->size_bytes, error);
    if (status == SHOAL_OK)
        status = disk_read(&self->file, 0, buffer_reserve(content, self->size_bytes),
                           self->size_bytes, error);
    if (status == SHOAL_OK)
        content->size = self->size_bytes;
    return status;
}

/* Looks past bad records too: a good one beyond them tells damage from a torn tail. */
static void find_records(const journal *self, size_t index, bytes content, buffer *found)
{
    uint64_t offset = FIRST_RECORD_AT;
    while (offset + sizeof(record_header) <= content.size) {
        record_header header;
        memcpy(&header, content.data + offset, sizeof header);
        bytes batch_bytes = bytes_slice(content, offset + sizeof header, header.size);
        if (header.size == 0 || offset + record_size(header.size) > content.size ||
            header.check != header_check(self, &header, offset) ||
            header.crc32c != crc32c_extend(0, batch_bytes)) {
            offset += RECORD_ALIGNMENT;
            continue;
        }
        offset += record_size(header.size);
        found_record record = {header.number, index, offset, batch_bytes};
        if (header.number > self->last_number)
            buffer_append(found, bytes_at(&record, sizeof record));
    }
}

static int by_number(const void *a, const void *b)
{
    uint64_t first = ((const found_record *)a)->number;
    uint64_t second = ((const found_record *)b)->number;
    return (first > second) - (first < second);
}

static shoal_status replay_records(journal *self, found_record *records, size_t count,
                                   journal_replayer *replay, void *context, shoal_error *error)
{
    if (count)
        qsort(records, count, sizeof *records, by_number);
    size_t unbroken = 0;
    while (unbroken < count && records[unbroken].number == self->last_number + unbroken + 1)
        unbroken++;
    if (unbroken < count || self->last_number + count < self->folder->durable_batch)
        return error_set(error, SHOAL_CORRUPT,
                         "batch %" PRIu64 " was durable, but is in neither 'db' nor the journal",
                         self->last_number + unbroken + 1);

    for (const found_record *record = records; count--; record++) {
        shoal_status status = replay(context, record->batch_bytes, error);
        if (status != SHOAL_OK)
            return status;
        self->current = record->segment;
        self->offset = record->end;
        self->last_number = self->segments[record->segment].last_number = record->number;
    }
    return SHOAL_OK;
}

shoal_status journal_open(store_folder *folder, uint64_t stored, journal_replayer *replay,
                          void *context, journal **out, shoal_error *error)
{
    journal *self = memory_new(sizeof *self);
    *self = (journal){.folder = folder,

                      .offset = FIRST_RECORD_AT,
                      .last_number = stored};

    buffer contents[SEGMENTS] = {0};
    buffer found = {0};
    shoal_status status = SHOAL_OK;
    for (size_t i = 0; i < SEGMENTS && status == SHOAL_OK; i++) {
        status = open_segment(self, i, error);
        if (status == SHOAL_OK)
            status = read_segment(&self->segments[i], &contents[i], error);
        find_records(self, i, buffer_bytes(&contents[i]), &found);
    }
    if (status == SHOAL_OK)
        status = replay_records(self, (void *)found.data, found.size / sizeof(found_record), replay,
                                context, error);
    for (size_t i = 0; i < SEGMENTS; i++)
        buffer_free(&contents[i]);
    buffer_free(&found);

    if (status != SHOAL_OK)
        journal_close(&self);
    *out = self;
    return status;
}

void journal_close(journal **self)
{
    if (!*self)
        return;
    for (size_t i = 0; i < SEGMENTS; i++)
        disk_close(&(*self)->segments[i].file);
    buffer_free(&(*self)->record);
    free(*self);
    *self = NULL;
}

/* ---- Writing --------------------------------------------------------------------------------- */

uint64_t journal_last_number(const journal *self)
{
    return self->last_number;
}

static shoal_status grow(segment *target, uint64_t needed_bytes, shoal_error *error)
{
    if (needed_bytes <= target->size_bytes)
        return SHOAL_OK;
    uint64_t size = roundup(needed_bytes, GROWTH_BYTES);
    shoal_status status = file_extend(&target->file, target->size_bytes, size, error);
    if (status == SHOAL_OK)
        target->size_bytes = size;
    return status;
}

static shoal_status write_synced(const journal *self, bytes data, shoal_error *error)
{
    const disk_file *file = &self->segments[self->current].file;
    shoal_status status = disk_write(file, self->offset, data, error);
    return status == SHOAL_OK ? disk_sync(file, error) : status;
}

shoal_status journal_append(journal *self, bytes batch_bytes, shoal_error *error)
{
    self->appended_bytes = record_size(batch_bytes.size);
    shoal_status status =
        grow(&self->segments[self->current], self->offset + self->appended_bytes, error);
    if (status != SHOAL_OK)
        return status;

    record_header header = {.number = self->last_number + 1,
                            .size = (uint32_t)batch_bytes.size,
                            .crc32c = crc32c_extend(0, batch_bytes)};
    header.check = header_check(self, &header, self->offset);
    self->record.size = 0;
    buffer_append(&self->record, bytes_at(&header, sizeof header));
    buffer_append(&self->record, batch_bytes);

    self->may_hold_next = true;
    return write_synced(self, buffer_bytes(&self->record), error);
}

void journal_keep(journal *self)
{
    self->may_hold_next = false;
    self->offset += self->appended_bytes;
    self->segments[self->current].last_number = ++self->last_number;
    store_folder_note_durable(self->folder, self->last_number);
}

bool journal_retract(journal *self)
{
    /* A sync after a failed one proves something here, because its page is written afresh. */
    static const record_header blank;
    if (self->may_hold_next && write_synced(self, bytes_at(&blank, sizeof blank), NULL) == SHOAL_OK)
        self->may_hold_next = false;
    return !self->may_hold_next;
}

bool journal_wants_recycling(const journal *self)
{
    return self->offset >= RECYCLE_FROM_BYTES;
}

void journal_recycle(journal *self, uint64_t stored)
{
    size_t other = (self->current + 1) % SEGMENTS;
    if (self->segments[other].last_number <= stored) {
        self->current = other;
        self->offset = FIRST_RECORD_AT;
    }
}

#include "nodes/datanode/volume/index_file.h"

#include "src/base/crc32c.h"
#include "src/protocol/chunks.h"

#include <endian.h>
#include <stdlib.h>

enum { SEGMENT_STEPS_MAX = 8192, SLOT_BITS = 24 };

typedef struct {
    uint32_t check; /* of the rest of the segment */
    uint32_t start; /* where in the volume its steps begin and end */
    uint32_t end;
    uint32_t count;
    struct {
        uint32_t slot_and_kind;
        uint32_t length;
    } steps[SEGMENT_STEPS_MAX];
} segment;

static const size_t SEGMENT_HEAD_SIZE = offsetof(segment, steps);

static size_t segment_size(const segment *self)
{
    return SEGMENT_HEAD_SIZE + le32toh(self->count) * sizeof self->steps[0];
}

static uint32_t segment_check(const segment *self)
{
    bytes all = bytes_at(self, segment_size(self));
    return htole32(crc32c_extend(0, bytes_slice(all, 4, all.size - 4)));
}

static index_step segment_step(const segment *self, size_t i)
{
    uint32_t word = le32toh(self->steps[i].slot_and_kind);
    return (index_step){word % (1U << SLOT_BITS), word >> SLOT_BITS,
                        le32toh(self->steps[i].length)};
}

static void segment_fill(segment *self, uint32_t start, const index_step *steps, size_t count)
{
    uint32_t end = start;
    for (size_t i = 0; i < count; i++) {
        self->steps[i].slot_and_kind =
            htole32(steps[i].slot | (uint32_t)steps[i].kind << SLOT_BITS);
        self->steps[i].length = htole32(steps[i].length);
        end += slot_index_stride(steps[i]);
    }
    self->start = htole32(start);
    self->end = htole32(end);
    self->count = htole32((uint32_t)count);
    self->check = segment_check(self);
}

static bool segment_is_sound(const segment *self, uint64_t start, uint64_t volume_size)
{
    if (self->check != segment_check(self) || le32toh(self->start) != start)
        return false;
    uint64_t end = start;
    for (size_t i = 0; i < le32toh(self->count); i++) {
        index_step step = segment_step(self, i);
        if (step.slot >= VOLUME_SLOTS_MAX || step.kind > STEP_GOOD ||
            (step.kind == STEP_RECORD && step.length > CHUNK_MAX))
            return false;
        end += slot_index_stride(step);
    }
    return end == le32toh(self->end) && end <= volume_size;
}

static bool segment_read(segment *self, const disk_file *file, uint64_t offset)
{
    return disk_read(file, offset, self, SEGMENT_HEAD_SIZE, NULL) == SHOAL_OK &&
           le32toh(self->count) <= SEGMENT_STEPS_MAX &&
           disk_read(file, offset + SEGMENT_HEAD_SIZE, self->steps,
                     segment_size(self) - SEGMENT_HEAD_SIZE, NULL) == SHOAL_OK;
}

/* Gives the offset at which the sound segments end. */
static uint64_t apply_segments(const disk_file *file, uint64_t volume_size, slot_index *index)
{
    segment *next = memory_new(sizeof *next);
    uint64_t offset = STAMP_SIZE;
    while (segment_read(next, file, offset) && segment_is_sound(next, index->end, volume_size)) {
        for (size_t i = 0; i < le32toh(next->count); i++)
            slot_index_apply(index, segment_step(next, i));
        offset += segment_size(next);
    }
    free(next);
    return offset;
}

static shoal_status cut_to(const disk_file *file, uint64_t valid_size, shoal_error *error)
{
    uint64_t size = 0;
    shoal_status status = disk_size(file->disk, file->name, &size, error);
    if (status != SHOAL_OK || size == valid_size)
        return status;
    status = disk_truncate(file, valid_size, error);
    return status == SHOAL_OK ? disk_sync(file, error) : status;
}

shoal_status index_file_load(index_file *self, disk *folder, replica_id id, uint64_t volume_size,
                             slot_index *index, shoal_error *error)
{
    *self = (index_file){.covered = index->end};
    disk_file file;
    shoal_status status =
        disk_open(folder, replica_name(id, FILE_INDEX).text, DISK_EXISTING, &file, error);
    if (status != SHOAL_OK)
        return status == SHOAL_NOT_FOUND ? SHOAL_OK : status;
    stamp expected = replica_stamp(id, FILE_INDEX);
    status = stamp_expect(&file, &expected, error);
    if (status == SHOAL_OK)
        self->size = apply_segments(&file, volume_size, index);
    self->covered = index->end;
    if (status != SHOAL_INVALID)
        status = cut_to(&file, self->size, error);
    disk_close(&file);
    return status;
}

static shoal_status append_segments(index_file *self, const disk_file *file, shoal_error *error)
{
    const index_step *steps = (const index_step *)self->unsaved_steps.data;
    size_t count = self->unsaved_steps.size / sizeof *steps;
    index_file after = {.size = MAX(self->size, STAMP_SIZE), .covered = self->covered};
    segment *next = memory_resize(NULL, sizeof *next);
    shoal_status status = SHOAL_OK;
    for (size_t done = 0; done < count && status == SHOAL_OK; done += SEGMENT_STEPS_MAX) {
        segment_fill(next, after.covered, steps + done, MIN(count - done, SEGMENT_STEPS_MAX));
        status = disk_write(file, after.size, bytes_at(next, segment_size(next)), error);
        after.size += segment_size(next);
        after.covered = le32toh(next->end);
    }
    free(next);
    if (status == SHOAL_OK) {
        buffer_free(&self->unsaved_steps);
        *self = after;
    }
    return status;
}

shoal_status index_file_save(index_file *self, disk *folder, replica_id id, shoal_error *error)
{
    if (self->unsaved_steps.size == 0)
        return SHOAL_OK;
    disk_file file;
    stamp start = replica_stamp(id, FILE_INDEX);
    shoal_status status =
        disk_open(folder, replica_name(id, FILE_INDEX).text, DISK_EXISTING_OR_NEW, &file, error);
    if (status == SHOAL_OK && self->size == 0)
        status = stamp_write(&file, &start, error);
    if (status == SHOAL_OK)
        status = append_segments(self, &file, error);
    disk_close(&file);
    return status;
}

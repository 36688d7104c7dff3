#include "nodes/datanode/volume/slot_index.h"

#include "nodes/datanode/volume/record.h"
#include "nodes/datanode/volume/stamp.h"
#include "src/base/bitmap.h"

#include <stdlib.h>

void slot_index_clear(slot_index *self)
{
    free(self->entries);
    *self = (slot_index){.end = STAMP_SIZE};
}

/* Grows by an eighth, so that a slot never costs more than 9 bytes. */
static void make_room(slot_index *self, uint32_t slot)
{
    if (slot < self->capacity)
        return;
    uint32_t capacity = MIN(slot + slot / 8 + 16, VOLUME_SLOTS_MAX);
    self->entries = memory_resize(self->entries, capacity * sizeof *self->entries);
    memset(self->entries + self->capacity, 0, (capacity - self->capacity) * sizeof *self->entries);
    self->capacity = capacity;
}

uint32_t slot_index_stride(index_step step)
{
    if (step.kind == STEP_RECORD)
        return record_size(step.length);
    return step.kind == STEP_GAP ? step.length : 0;
}

void slot_index_apply(slot_index *self, index_step step)
{
    slot_entry before = slot_index_get(self, step.slot);
    if (step.kind == STEP_RECORD) {
        make_room(self, step.slot);
        self->entries[step.slot] = (slot_entry){.offset = self->end, .length = step.length};
        self->chunks += before.offset == 0;
        self->chunk_bytes = self->chunk_bytes - before.length + step.length;
    } else if (step.kind != STEP_GAP && before.offset != 0) {
        self->entries[step.slot].bad = step.kind == STEP_BAD;
    }
    self->end += slot_index_stride(step);
}

static int by_offset(const void *a, const void *b)
{
    uint32_t first = ((const slot_place *)a)->entry.offset;
    uint32_t second = ((const slot_place *)b)->entry.offset;
    return (first > second) - (first < second);
}

/* The first wanted slot from `slot` on that has a record, or the capacity. */
static uint32_t next_wanted(const slot_index *self, bytes wanted, uint32_t slot)
{
    for (; slot < self->capacity && slot / 8 < wanted.size; slot++) {
        if (wanted.data[slot / 8] == 0)
            slot |= 7;
        else if (bitmap_has(wanted, slot) && self->entries[slot].offset != 0)
            return slot;
    }
    return self->capacity;
}

size_t slot_index_select(const slot_index *self, bytes wanted, uint32_t span_bytes, buffer *out)
{
    /* The start can only fall, so what lies too far past the lowest so far is out for good. */
    uint64_t start = UINT32_MAX;
    bool ordered = true;
    uint32_t last = 0;
    out->size = 0;
    for (uint32_t slot = next_wanted(self, wanted, 0); slot < self->capacity;
         slot = next_wanted(self, wanted, slot + 1)) {
        slot_entry entry = self->entries[slot];
        start = MIN(start, entry.offset);
        if (entry.offset >= start + span_bytes)
            continue;
        ordered = ordered && entry.offset > last;
        last = entry.offset;
        buffer_append(out, bytes_at(&(slot_place){slot, entry}, sizeof(slot_place)));
    }
    slot_place *places = (slot_place *)out->data;
    size_t count = out->size / sizeof *places;
    if (!ordered)
        qsort(places, count, sizeof *places, by_offset);
    while (count > 0 && places[count - 1].entry.offset >= start + span_bytes)
        count--;
    return count;
}

/*
 * Where each slot's record lies: an array, since slots are dense, at 8 bytes a slot.
 *
 * It is built by applying steps, which walk the volume file from its start. The same steps are
 * what the index file stores. It does no locking.
 */
#pragma once

#include "src/base/buffer.h"

typedef struct {
    uint32_t offset; /* 0: no record */
    uint32_t length : 31;
    uint32_t bad : 1; /* it has failed a check, and is kept only until a good copy is found */
} slot_entry;

typedef enum {
    STEP_RECORD, /* next comes a record of `length` bytes of chunk, which replaces the slot's last
                  */
    STEP_GAP,    /* next come `length` bytes of nothing */
    STEP_BAD,    /* the slot's record is bad */
    STEP_GOOD,   /* it is good after all */
} step_kind;

typedef struct {
    uint32_t slot : 24;
    uint32_t kind : 8;
    uint32_t length;
} index_step;

typedef struct {
    slot_entry *entries;
    uint32_t capacity;
    uint32_t end; /* how far into the file the steps have come */
    uint32_t chunks;
    uint64_t chunk_bytes;
} slot_index;

/* Frees what it holds, and leaves it as the index of a volume with no records. */
void slot_index_clear(slot_index *self);

void slot_index_apply(slot_index *self, index_step step);

/* How many bytes of the file the step passes over. */
uint32_t slot_index_stride(index_step step);

static inline slot_entry slot_index_get(const slot_index *self, uint32_t slot)
{
    return slot < self->capacity ? self->entries[slot] : (slot_entry){0};
}

typedef struct {
    uint32_t slot;
    slot_entry entry;
} slot_place;

/* Fills `out` with the slot_place of the first record in the file of those in the bitmap `wanted`,
 * and of the others that start within `span_bytes` of it, in the file's order. Gives the count. */
size_t slot_index_select(const slot_index *self, bytes wanted, uint32_t span_bytes, buffer *out);

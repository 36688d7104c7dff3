/*
 * A chunk as it lies in a volume file: a head, then the bytes.
 *
 *     check | slot, marker | length | a running CRC per block | bytes
 *
 * Block i's CRC covers the chunk from its start to that block's end. So the last is the chunk's
 * checksum, and any run of blocks is verified from the CRC before it and its own last.
 */
#pragma once

#include "src/protocol/chunks.h"

enum {
    RECORD_BLOCK_SIZE = 64 << 10,
    RECORD_BLOCKS_MAX = CHUNK_MAX / RECORD_BLOCK_SIZE,
    RECORD_FIXED_SIZE = 12,
    RECORD_HEAD_MAX = RECORD_FIXED_SIZE + 4 * RECORD_BLOCKS_MAX,
    RECORD_MAX = RECORD_HEAD_MAX + CHUNK_MAX,
};

/* A chunk in memory. `data` is borrowed. */
typedef struct {
    uint32_t slot;
    bytes data;
    uint32_t crcs[RECORD_BLOCKS_MAX];
} record;

/* Where a head lies. Its check covers this, so it is no head in any other file or place. */
typedef struct {
    uint64_t replica;
    uint32_t generation;
    uint32_t offset;
} record_place;

/* An empty chunk has one, empty, block. */
static inline uint32_t record_blocks(size_t length)
{
    return (uint32_t)MAX(howmany(length, RECORD_BLOCK_SIZE), 1);
}

static inline uint32_t record_head_size(size_t length)
{
    return RECORD_FIXED_SIZE + 4 * record_blocks(length);
}

static inline uint32_t record_size(size_t length)
{
    return record_head_size(length) + (uint32_t)length;
}

static inline uint32_t record_crc32c(const record *self)
{
    return self->crcs[record_blocks(self->data.size) - 1];
}

/* Computes the CRCs of up to CHUNK_MAX bytes. */
void record_init(record *self, uint32_t slot, bytes data);

void record_put_head(const record *self, record_place place, uint8_t out[RECORD_HEAD_MAX]);

/* Whether `stored` begins with a head that belongs at `place`. If so, `out->data` is where the
 * bytes would follow it, which may be past the end of `stored`. */
bool record_get_head(bytes stored, record_place place, record *out);

/* Whether `blocks` are what the chunk has from the start of block `first` up to a block's end. */
bool record_verify(const record *self, uint32_t first, bytes blocks);

/* How many bytes of `stored` to pass over to reach the next place where a head might start. */
size_t record_skip_garbage(bytes stored);

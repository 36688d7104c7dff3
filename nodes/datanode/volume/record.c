#include "nodes/datanode/volume/record.h"

#include "src/base/crc32c.h"

#include <assert.h>
#include <endian.h>

/* The marker is the top byte of the slot's word. It lets a scan cross garbage with memchr(). */
enum { MARKER = 0xC5, MARKER_OFFSET = 7, SLOT_BITS = 24 };

typedef struct {
    uint32_t check;
    uint32_t marked_slot;
    uint32_t length;
    uint32_t crcs[RECORD_BLOCKS_MAX]; /* only as many as there are blocks are stored */
} stored_head;

/* What the check covers: the place, and the head with its check as zero. */
typedef struct {
    record_place place;
    stored_head head;
} placed_head;

static uint32_t check_of(const stored_head *head, size_t size, record_place place)
{
    placed_head all = {{htole64(place.replica), htole32(place.generation), htole32(place.offset)},
                       *head};
    all.head.check = 0;
    return htole32(crc32c_extend(0, bytes_at(&all, sizeof place + size)));
}

void record_init(record *self, uint32_t slot, bytes data)
{
    assert(data.size <= CHUNK_MAX);
    self->slot = slot;
    self->data = data;
    uint32_t crc = 0;
    for (size_t i = 0; i < record_blocks(data.size); i++) {
        size_t start = i * RECORD_BLOCK_SIZE;
        size_t size = MIN(data.size - start, RECORD_BLOCK_SIZE);
        self->crcs[i] = crc = crc32c_extend(crc, bytes_slice(data, start, size));
    }
}

void record_put_head(const record *self, record_place place, uint8_t out[RECORD_HEAD_MAX])
{
    stored_head head = {.marked_slot = htole32(self->slot | (uint32_t)MARKER << SLOT_BITS),
                        .length = htole32((uint32_t)self->data.size)};
    for (size_t i = 0; i < record_blocks(self->data.size); i++)
        head.crcs[i] = htole32(self->crcs[i]);
    size_t size = record_head_size(self->data.size);
    head.check = check_of(&head, size, place);
    memcpy(out, &head, size);
}

bool record_get_head(bytes stored, record_place place, record *out)
{
    stored_head head = {0};
    memcpy(&head, stored.data, MIN(stored.size, sizeof head));
    uint32_t slot = le32toh(head.marked_slot) ^ (uint32_t)MARKER << SLOT_BITS;
    uint32_t length = le32toh(head.length);
    if (slot >= VOLUME_SLOTS_MAX || length > CHUNK_MAX)
        return false;
    size_t size = record_head_size(length);
    if (size > stored.size || head.check != check_of(&head, size, place))
        return false;
    out->slot = slot;
    out->data = bytes_slice(stored, size, length);
    for (size_t i = 0; i < record_blocks(length); i++)
        out->crcs[i] = le32toh(head.crcs[i]);
    return true;
}

bool record_verify(const record *self, uint32_t first, bytes blocks)
{
    uint32_t before = first > 0 ? self->crcs[first - 1] : 0;
    return crc32c_extend(before, blocks) == self->crcs[first + record_blocks(blocks.size) - 1];
}

size_t record_skip_garbage(bytes stored)
{
    if (stored.size <= MARKER_OFFSET + 1)
        return stored.size;
    const uint8_t *from = stored.data + MARKER_OFFSET;
    const uint8_t *marker = memchr(from + 1, MARKER, stored.size - MARKER_OFFSET - 1);
    return marker ? (size_t)(marker - from) : stored.size - MARKER_OFFSET;
}

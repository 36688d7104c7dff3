#include "src/base/arena.h"

#include <stdlib.h>

void arena_init(arena *self, size_t block_size)
{
    /* The zone grows by doubling its block size, so that must not be 0. */
    if (!msgpack_zone_init(self, MAX(block_size, 64)))
        abort();
}

void arena_clear(arena *self)
{
    msgpack_zone_clear(self);
}

void arena_free(arena *self)
{
    msgpack_zone_destroy(self);
}

static void *allocate(arena *self, size_t size)
{
    return memory_require(msgpack_zone_malloc(self, size));
}

void *arena_new(arena *self, size_t size)
{
    return memset(allocate(self, size), 0, size);
}

bytes arena_copy(arena *self, bytes original)
{
    if (!original.data)
        return original;
    uint8_t *copy = allocate(self, original.size + 1);
    memcpy(copy, original.data, original.size);
    copy[original.size] = 0;
    return bytes_at(copy, original.size);
}

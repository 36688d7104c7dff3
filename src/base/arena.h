/* Many small allocations that end together: msgpack-c's zone, so decoded messages can share it. */
#pragma once

#include "src/base/memory.h"

#include <msgpack/zone.h>

typedef msgpack_zone arena;

/* Allocates a first block of `block_size` bytes, which arena_clear() keeps. */
void arena_init(arena *self, size_t block_size);
void arena_clear(arena *self);
void arena_free(arena *self);

/* Zeroed, and aligned for 8-byte values. */
RETURNS_MEMORY void *arena_new(arena *self, size_t size);

/* A copy with a terminator after it. What is absent stays absent. */
bytes arena_copy(arena *self, bytes original);

/* Sets of slots: slot n is bit n % 8 of byte n / 8, and bytes past the end count as zero. */
#pragma once

#include "src/base/bytes.h"

static inline bool bitmap_has(bytes map, uint64_t bit)
{
    return bit / 8 < map.size && (map.data[bit / 8] >> (bit % 8) & 1);
}

static inline void bitmap_set(uint8_t *map, uint64_t bit)
{
    map[bit / 8] |= (uint8_t)(1U << (bit % 8));
}

static inline void bitmap_clear(uint8_t *map, uint64_t bit)
{
    map[bit / 8] &= (uint8_t) ~(1U << (bit % 8));
}

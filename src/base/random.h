/* Randomness: the kernel's for IDs and keys, and a seeded kind for choices that tests repeat. */
#pragma once

#include <stddef.h>
#include <stdint.h>

void random_fill(void *out, size_t size);

/* Unguessable, never 0, and below 2^63 so that every language can hold it. */
uint64_t random_id(void);

typedef struct {
    uint64_t state; /* any seed */
} prng;

uint64_t prng_next(prng *self);
uint64_t prng_below(prng *self, uint64_t limit); /* `limit` is not 0 */
void prng_fill(prng *self, void *out, size_t size);

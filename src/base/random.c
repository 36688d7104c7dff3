#include "src/base/random.h"

#include "src/base/memory.h"

#include <sodium/randombytes.h>

void random_fill(void *out, size_t size)
{
    randombytes_buf(out, size);
}

uint64_t random_id(void)
{
    uint64_t id = 0;
    while (id == 0) {
        random_fill(&id, sizeof id);
        id >>= 1;
    }
    return id;
}

/* SplitMix64. */
uint64_t prng_next(prng *self)
{
    uint64_t mixed = self->state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}

uint64_t prng_below(prng *self, uint64_t limit)
{
    return prng_next(self) % limit;
}

void prng_fill(prng *self, void *out, size_t size)
{
    for (size_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
        uint64_t word = prng_next(self);
        memcpy((uint8_t *)out + offset, &word, MIN(sizeof word, size - offset));
    }
}

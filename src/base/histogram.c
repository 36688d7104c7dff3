#include "src/base/histogram.h"

#include "src/base/memory.h"

void histogram_add(histogram *self, uint64_t value, uint64_t times)
{
    /* Values below twice the steps have a bucket each; from there the buckets double in width. */
    uint64_t bucket = 0;
    for (; value >= 2 * (uint64_t)HISTOGRAM_STEPS; value >>= 1)
        bucket += HISTOGRAM_STEPS;
    self->buckets[MIN(bucket + value, HISTOGRAM_BUCKETS - 1)] += times;
    self->count += times;
}

void histogram_merge(histogram *self, const histogram *other)
{
    for (size_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        self->buckets[bucket] += other->buckets[bucket];
    self->count += other->count;
}

uint64_t histogram_percentile(const histogram *self, unsigned percent)
{
    uint64_t bucket = 0;
    for (uint64_t seen = self->buckets[0]; seen * 100 < self->count * percent;)
        seen += self->buckets[++bucket];
    uint64_t doublings = MAX(bucket / HISTOGRAM_STEPS, 1) - 1;
    return (bucket - doublings * HISTOGRAM_STEPS) << doublings;
}

/* Percentiles of any number of values in fixed memory, to within 2%. Zero is an empty one. */
#pragma once

#include <stdint.h>

enum {
    HISTOGRAM_STEPS = 64,                     /* buckets for each doubling */
    HISTOGRAM_BUCKETS = 28 * HISTOGRAM_STEPS, /* a value over 2^33 counts as that */
};

typedef struct {
    uint64_t count;
    uint64_t buckets[HISTOGRAM_BUCKETS];
} histogram;

void histogram_add(histogram *self, uint64_t value, uint64_t times);
void histogram_merge(histogram *self, const histogram *other);

/* The least value that `percent` of those added do not exceed, rounded down. 0 if there are none.
 */
uint64_t histogram_percentile(const histogram *self, unsigned percent);

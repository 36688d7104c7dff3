#include "src/server/meter.h"

#include "src/base/clock.h"

enum { SLICE_US = 500000 };

/* Values below 2 * METER_STEPS have a bucket each; from there on the buckets double in width. */
static size_t bucket_of(uint64_t latency_us)
{
    size_t doublings = 0;
    for (; latency_us >= 2 * (uint64_t)METER_STEPS; latency_us >>= 1)
        doublings++;
    return MIN(doublings * METER_STEPS + latency_us, METER_BUCKETS - 1);
}

static uint64_t bucket_start_us(size_t bucket)
{
    size_t doublings = bucket < METER_STEPS ? 0 : bucket / METER_STEPS - 1;
    return (uint64_t)(bucket - doublings * METER_STEPS) << doublings;
}

void meter_record(meter *self, int64_t now_us, size_t requests, size_t size_bytes,
                  int64_t latency_us)
{
    int64_t number = now_us / SLICE_US;
    meter_slice *slice = &self->slices[number % METER_SLICES];
    if (slice->number < number)
        *slice = (meter_slice){.number = number};
    slice->requests += requests;
    slice->bytes += size_bytes;
    slice->latencies[bucket_of((uint64_t)MAX(latency_us, 0))] += (uint32_t)requests;
}

static uint64_t percentile_us(const meter_slice *total, unsigned percent)
{
    uint64_t seen = 0;
    for (size_t bucket = 0; bucket < METER_BUCKETS; bucket++) {
        seen += total->latencies[bucket];
        if (seen * 100 >= total->requests * percent)
            return bucket_start_us(bucket);
    }
    return 0;
}

void meter_read(const meter *self, int64_t now_us, server_stats *out)
{
    meter_slice total = {0};
    for (const meter_slice *slice = self->slices; slice < self->slices + METER_SLICES; slice++) {
        if (slice->number <= now_us / SLICE_US - METER_SLICES)
            continue;
        total.requests += slice->requests;
        total.bytes += slice->bytes;
        for (size_t bucket = 0; bucket < METER_BUCKETS; bucket++)
            total.latencies[bucket] += slice->latencies[bucket];
    }
    uint64_t span_us = (METER_SLICES - 1) * SLICE_US + (uint64_t)(now_us % SLICE_US);
    out->requests_per_s = howmany(total.requests * US_PER_S, span_us);
    out->bytes_per_s = total.bytes * US_PER_S / span_us;
    out->p50_us = percentile_us(&total, 50);
    out->p99_us = percentile_us(&total, 99);
}

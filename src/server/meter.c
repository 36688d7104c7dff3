#include "src/server/meter.h"

#include "src/base/clock.h"

enum { SLICE_US = 500000 };

void meter_record(meter *self, int64_t now_us, size_t requests, size_t size_bytes,
                  int64_t latency_us)
{
    int64_t number = now_us / SLICE_US;
    meter_slice *slice = &self->slices[number % METER_SLICES];
    if (slice->number < number)
        *slice = (meter_slice){.number = number};
    slice->bytes += size_bytes;
    histogram_add(&slice->latencies_us, (uint64_t)MAX(latency_us, 0), requests);
}

void meter_read(const meter *self, int64_t now_us, server_stats *out)
{
    meter_slice total = {0};
    for (const meter_slice *slice = self->slices; slice < self->slices + METER_SLICES; slice++) {
        if (slice->number <= now_us / SLICE_US - METER_SLICES)
            continue;
        total.bytes += slice->bytes;
        histogram_merge(&total.latencies_us, &slice->latencies_us);
    }
    uint64_t span_us = (METER_SLICES - 1) * SLICE_US + (uint64_t)(now_us % SLICE_US);
    out->requests_per_s = howmany(total.latencies_us.count * US_PER_S, span_us);
    out->bytes_per_s = total.bytes * US_PER_S / span_us;
    out->p50_us = histogram_percentile(&total.latencies_us, 50);
    out->p99_us = histogram_percentile(&total.latencies_us, 99);
}

/* Rates and latencies over the last few seconds. It does no locking. Zero is an empty meter. */
#pragma once

#include "src/base/histogram.h"
#include "src/protocol/common.h"

enum { METER_SLICES = 5 }; /* of half a second: four whole ones, and the one being filled */

typedef struct {
    int64_t number; /* which half second it holds */
    uint64_t bytes;
    histogram latencies_us;
} meter_slice;

typedef struct {
    meter_slice slices[METER_SLICES];
} meter;

void meter_record(meter *self, int64_t now_us, size_t requests, size_t size_bytes,
                  int64_t latency_us);

/* Fills the rates and the percentiles. */
void meter_read(const meter *self, int64_t now_us, server_stats *out);

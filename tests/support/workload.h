/* A client on a thread of its own that puts, overwrites, removes and reads a ledger's files. */
#pragma once

#include "tests/support/ledger.h"

typedef struct workload workload;

/* Zero gives each field its default. */
typedef struct {
    size_t largest_size; /* sizes are spread over the powers of two up to this. Default: 64 KiB */
    uint32_t in_flight;  /* default: 16 */
    uint32_t pause_us;   /* between requests, which bounds what it writes. Default: 2 ms */
    uint32_t timeout_ms; /* default: the client's */
} workload_plan;

/* It is abandoned when the test ends, if it is still running. `plan` may be NULL. */
workload *workload_start(testbed *bed, ledger *book, const workload_plan *plan);

/* Waits until that many more changes have been acknowledged. */
void workload_advance(workload *self, uint64_t changes);

/* Stops submitting. The first waits for the requests in flight, and the second cancels them. */
void workload_finish(workload *self);
void workload_abandon(workload *self);

/*
 * Carries the benchmark's load as PUT and GET in plain HTTP. Each lane is a connection that is kept
 * open and has one request in flight. It belongs to one thread.
 */
#pragma once

#include "client/cli/bench/load.h"
#include "client/cli/bench/signer.h"

typedef struct {
    const char *server; /* "host:port" */
    s3_key_pair keys;   /* zero: requests are not signed */
    size_t lane_count;
    uint32_t silence_max_ms;
} http_plan;

typedef struct http_lanes http_lanes;

/* Connects. What `plan` points to must outlast the lanes. */
shoal_status http_lanes_open(const http_plan *plan, http_lanes **out, shoal_error *error);

/* Runs the phase that `work` has begun. After a failure the lanes can only be closed. */
shoal_status http_lanes_run(http_lanes *self, load *work, load_score *score, shoal_error *error);

/* Frees them and clears the pointer. Accepts a pointer to NULL. */
void http_lanes_close(http_lanes **self);

/*
 * The benchmark's workload and its score, whatever carries the requests.
 *
 * A file's path and bytes follow from its number, so nothing is remembered of each file and no
 * bytes are made or copied while the clock runs. Any thread may take and finish requests.
 */
#pragma once

#include "src/base/error.h"

enum { LOAD_ROOT_SIZE = 32 };

typedef struct load load;

typedef struct {
    bool is_write;
    uint64_t file;
    char path[LOAD_ROOT_SIZE + 32];
    bytes contents; /* to write, or to expect. They last as long as the load */
    int64_t started_us;
} load_request;

typedef struct {
    uint64_t succeeded;
    uint64_t failed;
    double seconds;
    double p50_ms;
    double p99_ms;
    double max_ms;
    shoal_error first_failure;
} load_score;

/* The files go under `root`. */
shoal_status load_new(const char root[static LOAD_ROOT_SIZE], size_t size_bytes, load **out,
                      shoal_error *error);
void load_destroy(load **self);

/* Starts a phase: writes of new files, or reads of those written, of which there must be one.
 * Its time runs from its first request, so connecting is not counted. */
void load_begin(load *self, bool writing, uint64_t duration_ms);

/* Fills `request` with the next thing to do. False once the phase is over. */
bool load_next(load *self, load_request *request);

/* Scores a request, comparing what a read has `received`, and then does as load_next(). */
bool load_succeed(load *self, load_request *request, bytes received);
bool load_fail(load *self, load_request *request, shoal_status status, bytes message);

/* Waits until every request of the phase has been scored. */
load_score load_end(load *self);

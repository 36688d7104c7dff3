/* Recent load, a sample for each report, and graphs of it. */
#pragma once

#include "client/cli/status/canvas.h"
#include "client/lib/health/report.h"
#include "src/base/table.h"

enum { SERIES_LENGTH = 240 };

/* The newest sample is last. One that is not present is a gap. */
typedef struct {
    optional_int samples[SERIES_LENGTH];
} series;

/* Zero is an empty history. */
typedef struct {
    series requests_per_s; /* of all the nodes together */
    series bytes_per_s;
    series p99_us; /* of the slowest node */
    table nodes;
    uint64_t reports;
} load_history;

/* Nodes that the report no longer lists are dropped. */
void load_history_add(load_history *self, const health_report *report);
void load_history_free(load_history *self);

/* A node's requests per second, or NULL. */
const series *load_history_of(const load_history *self, const health_node *node);

/* The largest of the last `width` samples. */
optional_int series_peak(const series *self, size_t width);

/* Draws the last `width` samples, scaled to their peak: line `row`, from the top, of `height`. */
void series_draw(const series *self, canvas *out, size_t width, size_t row, size_t height);

/*
 * Sorts any number of records in bounded memory. What does not fit goes to unnamed files under
 * $TMPDIR. Each record starts with a terminated key, and they come back in byte order of that.
 */
#pragma once

#include "src/base/buffer.h"

#include <stdio.h>

enum { SORTER_MEMORY_BYTES = 4 << 20, SORTER_RUNS = 48 };

/* Start from zero, with `memory_bytes` set. */
typedef struct {
    size_t memory_bytes;
    int failure; /* an errno value. Once it is set, records have been lost */

    /* Private. */
    buffer held;             /* records, each after its size */
    buffer order;            /* the offsets of those */
    FILE *runs[SORTER_RUNS]; /* each is NULL, or twice as long as the one before could be */
    bool is_sorted;
    FILE *merged;
    size_t taken;
    buffer record;
} sorter;

void sorter_add(sorter *self, bytes record);

/* Gives the next record, which lasts until the next call. False at the end and on failure. Nothing
 * can be added after the first call. */
bool sorter_next(sorter *self, bytes *record);

void sorter_free(sorter *self);

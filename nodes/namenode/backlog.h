/*
 * The latest durable batches, kept in bounded memory until the DataNodes' copy has them. The oldest
 * give way when it is full, so the writer never waits for a DataNode. Any thread.
 */
#pragma once

#include "src/base/bytes.h"

enum { BACKLOG_BYTES_MAX = 32 << 20 };

typedef struct backlog backlog;

/* `last_number` is that of the batch before the first that will be added. */
backlog *backlog_new(uint64_t last_number);
void backlog_destroy(backlog **self);

/* Copies the next batch. */
void backlog_add(backlog *self, bytes encoded);

/* Forgets the batches up to that one. */
void backlog_trim(backlog *self, uint64_t through);

/* Whether it has every batch after that one. */
bool backlog_follows(backlog *self, uint64_t number);

typedef struct {
    uint64_t through;  /* the last batch that was read */
    int64_t moment_ms; /* since 1970: no batch after it was durable before then */
} backlog_position;

/* Visits the batches after `at->through`, until `visit` returns false, and moves `at` past them.
 * `visit` holds up the writer. False if the first of them is gone. */
typedef bool backlog_visitor(void *context, bytes encoded);
bool backlog_read(backlog *self, backlog_position *at, backlog_visitor *visit, void *context);

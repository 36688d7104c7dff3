/*
 * The latest values of keys that were written or read lately, in fixed memory. A hit costs a tenth
 * of a read from RocksDB's own cache. Any thread may use it.
 *
 * The writer puts each batch here before the batch is visible, and marks the keys' buckets with its
 * number. A reader that is at an earlier batch neither uses nor fills such a bucket, so what it
 * finds is always what its snapshot holds.
 */
#pragma once

#include "src/base/arena.h"

typedef struct value_cache value_cache;

value_cache *value_cache_new(size_t size_bytes);
void value_cache_destroy(value_cache **self);

/* For a reader whose snapshot has at least `batch_number`. A value may be absent. */
bool value_cache_find(value_cache *self, bytes key, uint64_t batch_number, arena *memory,
                      bytes *value);
void value_cache_fill(value_cache *self, bytes key, uint64_t batch_number, bytes value);

/* For the writer. It clears the cache if the batch then fails. */
void value_cache_write(value_cache *self, bytes key, uint64_t batch_number, bytes value);
void value_cache_clear(value_cache *self);

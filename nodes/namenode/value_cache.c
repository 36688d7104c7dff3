/*
 * Each shard appends records to a ring, overwriting the oldest, and finds them through buckets that
 * hold their positions. A position counts all the bytes ever appended, so an overwritten record is
 * known by its position alone and nothing has to be evicted.
 */
#include "nodes/namenode/value_cache.h"

#include "src/base/table.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    SHARDS = 32,
    WAYS = 7,                    /* makes a bucket 64 bytes */
    RING_BYTES_PER_BUCKET = 448, /* four or five entries of ordinary size */
    RECORD_BYTES_MAX = 2048,
    ABSENT = UINT16_MAX,
};

typedef struct {
    uint64_t position : 56; /* 0: empty */
    uint64_t tag : 8;       /* more of the key's hash, to spare a look at the ring */
} way;

typedef struct {
    uint64_t written; /* the latest batch that changed a key of this bucket */
    way ways[WAYS];
} bucket;

/* Followed by the key and the value. */
typedef struct {
    uint16_t key_size;
    uint16_t value_size; /* or ABSENT */
} record_header;

typedef struct {
    pthread_mutex_t lock;
    uint64_t end;
    uint8_t *ring; /* with room past its end for the last record */
    bucket *buckets;
} shard;

struct value_cache {
    size_t bucket_count;
    size_t ring_bytes;
    shard shards[SHARDS];
};

value_cache *value_cache_new(size_t size_bytes)
{
    value_cache *self = memory_new(sizeof *self);
    self->bucket_count = size_bytes / SHARDS / (sizeof(bucket) + RING_BYTES_PER_BUCKET) + 1;
    self->ring_bytes = self->bucket_count * RING_BYTES_PER_BUCKET;
    for (shard *each = self->shards; each < self->shards + SHARDS; each++) {
        pthread_mutex_init(&each->lock, NULL);
        each->end = self->ring_bytes + 1; /* so that position 0 has been overwritten */
        each->ring = memory_resize(NULL, self->ring_bytes + RECORD_BYTES_MAX);
        each->buckets = memory_new(self->bucket_count * sizeof(bucket));
    }
    return self;
}

void value_cache_destroy(value_cache **self)
{
    if (!*self)
        return;
    for (size_t i = 0; i < SHARDS; i++) {
        free((*self)->shards[i].ring);
        free((*self)->shards[i].buckets);
    }
    free(*self);
    *self = NULL;
}

/* A key's bucket, with its shard locked. */
typedef struct {
    shard *shard;
    bucket *bucket;
    uint8_t tag;
    way *found; /* NULL if the key has no record; otherwise: */
    uint8_t *record;
    record_header header;
} probe;

static probe lock_key(value_cache *self, bytes key)
{
    uint64_t hash = table_hash(key, 0);
    probe at = {.shard = &self->shards[hash % SHARDS], .tag = (uint8_t)(hash >> 56)};
    at.bucket = &at.shard->buckets[hash / SHARDS % self->bucket_count];
    pthread_mutex_lock(&at.shard->lock);
    for (way *each = at.bucket->ways; each < at.bucket->ways + WAYS && !at.found; each++) {
        if (each->tag != at.tag || at.shard->end - each->position > self->ring_bytes)
            continue;
        at.record = at.shard->ring + each->position % self->ring_bytes;
        memcpy(&at.header, at.record, sizeof at.header);
        if (bytes_equal(bytes_at(at.record + sizeof at.header, at.header.key_size), key))
            at.found = each;
    }
    return at;
}

static way *oldest_way(bucket *all)
{
    way *oldest = all->ways;
    for (way *each = all->ways; each < all->ways + WAYS; each++)
        if (each->position < oldest->position)
            oldest = each;
    return oldest;
}

static void append(const value_cache *self, const probe *at, bytes key, bytes value)
{
    record_header header = {(uint16_t)key.size, value.data ? (uint16_t)value.size : ABSENT};
    size_t size = sizeof header + key.size + value.size;
    if (size > MIN(RECORD_BYTES_MAX, self->ring_bytes))
        return;
    *oldest_way(at->bucket) = (way){at->shard->end, at->tag};
    uint8_t *record = at->shard->ring + at->shard->end % self->ring_bytes;
    at->shard->end += size;
    memcpy(record, &header, sizeof header);
    memcpy(record + sizeof header, key.data, key.size);
    if (value.data)
        memcpy(record + sizeof header + key.size, value.data, value.size);
}

bool value_cache_find(value_cache *self, bytes key, uint64_t batch_number, arena *memory,
                      bytes *value)
{
    probe at = lock_key(self, key);
    bool hit = at.found && at.bucket->written <= batch_number;
    *value = (bytes){0};
    if (hit && at.header.value_size != ABSENT)
        *value = arena_copy(
            memory, bytes_at(at.record + sizeof at.header + key.size, at.header.value_size));
    pthread_mutex_unlock(&at.shard->lock);
    return hit;
}

void value_cache_fill(value_cache *self, bytes key, uint64_t batch_number, bytes value)
{
    probe at = lock_key(self, key);
    if (!at.found && at.bucket->written <= batch_number)
        append(self, &at, key, value);
    pthread_mutex_unlock(&at.shard->lock);
}

void value_cache_write(value_cache *self, bytes key, uint64_t batch_number, bytes value)
{
    probe at = lock_key(self, key);
    at.bucket->written = batch_number;
    /* In place where it fits, or totals that change with every batch would push out the rest. */
    if (at.found && value.data && value.size < ABSENT && at.header.value_size == value.size) {
        memcpy(at.record + sizeof at.header + key.size, value.data, value.size);
    } else {
        if (at.found)
            *at.found = (way){0};
        if (value.data)
            append(self, &at, key, value);
    }
    pthread_mutex_unlock(&at.shard->lock);
}

void value_cache_clear(value_cache *self)
{
    for (shard *each = self->shards; each < self->shards + SHARDS; each++) {
        pthread_mutex_lock(&each->lock);
        each->end += self->ring_bytes;
        pthread_mutex_unlock(&each->lock);
    }
}

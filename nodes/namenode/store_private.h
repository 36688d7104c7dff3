/* What the store's files, view.c and batch.c share. */
#pragma once

#include "nodes/namenode/store.h"
#include "nodes/namenode/store_folder.h"
#include "nodes/namenode/value_cache.h"

#include <rocksdb/c.h>

/* RocksDB's ReadTier, for which its C API has no names. */
typedef enum { READ_ANYWHERE, READ_MEMORY_ONLY, READ_TABLES_ONLY } read_tier;

struct view {
    rocksdb_t *db;
    const rocksdb_snapshot_t *snapshot; /* NULL for the latest state */
    rocksdb_readoptions_t *options;
    value_cache *cache;    /* may be NULL */
    uint64_t batch_number; /* that it has, at least */
    batch *overlay;        /* whose changes come first; may be NULL */
    arena memory;
    shoal_error failure;
};

enum { STORE_SMALL_CACHE_BYTES = 8 << 20 }; /* for a store that serves nobody */

rocksdb_t *store_database(const store *self);
value_cache *store_cache(const store *self);

/* Whether a key is of a kind that is read often, and so goes through that cache. */
bool store_caches(bytes key);

/* In a folder that was short of space, it holds new tables back in memory until it is resumed. */
shoal_status store_rocksdb_open(const store_folder *folder, uint64_t cache_bytes, rocksdb_t **out,
                                shoal_error *error);
bool store_rocksdb_resume_tables(rocksdb_t *db);

/* Ends each message about damaged metadata. */
extern const char STORE_REBUILD_ADVICE[];

/* Turns a message from RocksDB into an error, and frees it. NULL is success. */
shoal_status store_status(char *message, shoal_error *error);

/* Reads the tables, up to a size that keeps a start short. The rest is checked when it is used. */
shoal_status store_verify(store *self, shoal_error *error);

store_stamp store_read_stamp(view *state);
bytes store_encoded_bytes(rocksdb_writebatch_t *encoded);

void view_init(view *self, const store *owner, read_tier tier);
void view_free(view *self);

typedef struct {
    bytes key;
    bytes value; /* absent for a deletion */
} key_change;

const key_change *batch_find(const batch *self, bytes key);

/* The changes in the range that view_scan() describes, in order. The caller frees the array. */
key_change *batch_range(const batch *self, bytes prefix, bytes from, size_t *count);

bool batch_is_empty(const batch *self);

/* The caller destroys it. */
rocksdb_writebatch_t *batch_encode(const batch *self);

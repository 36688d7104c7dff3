/*
 * The NameNode's durable state: ordered keys and values in RocksDB. Any thread reads it through a
 * view. Only the writer changes it, through a batch.
 */
#pragma once

#include "src/base/arena.h"
#include "src/base/error.h"

typedef struct store store;
typedef struct view view;   /* the state at one moment */
typedef struct batch batch; /* changes that become durable, and then visible, together */

/* Every key starts with a letter that says what it holds. Upper case belongs to the cluster's
 * records (history, nodes, volumes), lower case to the namespace's. */

shoal_status store_open(const char *folder, uint64_t cache_bytes, store **out, shoal_error *error);
void store_close(store **self);

/* A snapshot of what is durable. Keep it briefly. */
view *store_view(store *self);
void view_release(view **self);

/* Copies the value into `memory`. An absent key is success, with `*value` absent. */
shoal_status view_get(view *self, bytes key, arena *memory, bytes *value, shoal_error *error);

/* Visits, in order, the keys that have `prefix` and are not below `from` (absent: all of them),
 * until `visit` returns false. What it is given lasts until it returns. */
typedef bool view_visitor(void *context, bytes key, bytes value);
shoal_status view_scan(view *self, bytes prefix, bytes from, view_visitor *visit, void *context,
                       shoal_error *error);

/* The state with the batch's changes so far. It lasts as long as the batch. */
view *batch_view(batch *self);
void batch_put(batch *self, bytes key, bytes value);
void batch_delete(batch *self, bytes key);

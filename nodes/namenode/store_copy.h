/*
 * How a store's contents leave it for the copy on the DataNodes, and how a store is made from that.
 *
 * A checkpoint is a series of slices of the keys, each from a moment of its own, with the batches
 * that came meanwhile between them. A batch only sets and deletes keys, so applying one to a slice
 * that already has it does no harm, and all is exact once the batches reach the latest slice.
 */
#pragma once

#include "nodes/namenode/backlog.h"
#include "nodes/namenode/store.h"
#include "src/base/buffer.h"

backlog *store_backlog(store *self);

typedef struct {
    buffer encoded;        /* as a batch that sets those keys */
    buffer next_key;       /* where the slice starts, and then the next; empty at both ends */
    uint64_t batch_number; /* the latest that it has */
} store_slice;

/* Reads about `size_bytes` from the latest state, verifying the tables' checksums. Any thread. */
shoal_status store_read_slice(store *self, size_t size_bytes, store_slice *slice,
                              shoal_error *error);

/* ---- Restoring ------------------------------------------------------------------------------- */

/* SHOAL_EXISTS if the folder has metadata, damaged or not. What a NameNode leaves when it starts on
 * an empty folder and takes in no DataNode does not count, nor does a restore that was cut short.
 */
shoal_status store_check_vacant(const char *folder, shoal_error *error);

/* Replaces whatever store the folder has with an empty one. store_open() refuses the folder until
 * store_finish_restore() has succeeded. */
shoal_status store_begin_restore(const char *folder, store **out, shoal_error *error);

/* Applies a slice or a batch, without a sync. */
shoal_status store_load(store *self, bytes encoded, shoal_error *error);

/* Makes all that was loaded durable, and `amendments` (may be NULL) with it, as the state after
 * that batch: SHOAL_CORRUPT if it is not. The store can then only be closed. */
shoal_status store_finish_restore(store *self, uint64_t batch_number, batch *amendments,
                                  shoal_error *error);

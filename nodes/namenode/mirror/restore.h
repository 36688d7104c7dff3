/* Rebuilds a NameNode's data folder from the copy on the DataNodes. It blocks its caller. */
#pragma once

#include "nodes/namenode/store.h"
#include "src/net/keys.h"
#include "src/protocol/control.h"

#include <stdatomic.h>

typedef struct {
    const char *folder;
    const key_pair *keys;        /* the NameNode's */
    peer_list nodes;             /* the DataNodes to ask. They need not be registered with us */
    uint64_t cluster;            /* whose copy is wanted; 0 for any */
    uint64_t least_batch;        /* a copy that stops before this one will not do */
    const atomic_bool *stopping; /* may be NULL. Set it to end with SHOAL_CANCELLED */
} restore_options;

/*
 * For a standby: replaces the folder's store, which is closed, with the latest copy that those
 * nodes have. store_open() then gives a store that goes on from store_batch_number().
 * SHOAL_NOT_FOUND, with the folder untouched, if none has a copy that will do. After another
 * failure or a kill, store_open() may be SHOAL_CORRUPT: call this again.
 */
shoal_status restore_latest(const restore_options *options, shoal_error *error);

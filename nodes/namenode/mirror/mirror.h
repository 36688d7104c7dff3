/*
 * Keeps a copy of the metadata on `replicas` DataNodes, as src/protocol/mirror.h describes it. It
 * belongs to the cluster's thread, and has one more for reading the store. The writer never waits
 * for it, and nothing is sent while nothing changes.
 */
#pragma once

#include "nodes/namenode/cluster/cluster_map.h"
#include "src/net/rpc.h"
#include "src/protocol/status.h"

typedef struct mirror mirror;

/* `changed` asks for another step. */
mirror *mirror_new(cluster_map *map, store *source, loop *events, rpc *calls,
                   void (*changed)(void *context), void *context);

/* Once the loop has stopped for good. Accepts a pointer to NULL. */
void mirror_destroy(mirror **self);

/* To be called at least as often as the cluster map sweeps. The batches up to `wanted` go at once.
 */
void mirror_step(mirror *self, uint64_t wanted);

/* The latest batch that `min_replicas` nodes have had, or all of them if fewer were up. */
uint64_t mirror_held(const mirror *self);

/* Whether some node that works has yet to be sent a batch up to that one. */
bool mirror_owes(const mirror *self, uint64_t batch_number);

void mirror_describe(const mirror *self, arena *memory, cluster_status *status);

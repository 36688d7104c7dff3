/*
 * Whether this metadata is the cluster's latest.
 *
 * Each start journals an epoch, with the number of the last batch before it. That fixes where the
 * previous epoch ended, so no later start can make up for batches that a rollback has lost. Every
 * DataNode remembers a moment of the history, and one that we lack proves the metadata stale.
 */
#pragma once

#include "nodes/namenode/cluster/model.h"
#include "src/protocol/lease.h"

typedef struct {
    uint64_t id;
    uint64_t after_batch;
} epoch_record;

typedef struct {
    uint64_t cluster;
    lease_key lease_key;
    char *refusal;       /* stored, so that a restart with the DataNodes away does not end it */
    char *witness;       /* stored: the name of the DataNode that showed a rollback */
    uint64_t recoveries; /* stored: how often it has been rebuilt from the DataNodes' copy */
    bool reclaim_paused; /* stored: from a recovery until an operator's word */
    bool withdrawn;      /* the refusal is no longer stored, and so ends with this process */
    buffer epochs;       /* of epoch_record, oldest first */
    uint64_t saved_by;   /* the record batch that holds this epoch */
    bool epoch_is_saved;
    bool vouched; /* by a DataNode, or by the lack of any word against it */
} history;

/* An epoch's ID is random below this bit, and from there up counts the recoveries before it. So a
 * DataNode that was away shows whether the batches that it remembers were given up in one. */
enum { EPOCH_RECOVERIES_SHIFT = 47 };

static inline uint64_t epoch_recoveries(uint64_t epoch)
{
    return epoch >> EPOCH_RECOVERIES_SHIFT;
}

static inline bool history_is_trusted(const history *self)
{
    return self->vouched && !self->refusal;
}

/* SHOAL_UNAVAILABLE, saying why, unless it is trusted. */
shoal_status history_require_trust(const history *self, shoal_error *error);

/* The error for a history that is not trusted. `refusal` may be NULL. */
shoal_status history_explain(const char *refusal, shoal_error *error);

/* Gives a new cluster its identity. */
void history_found(cluster_map *map);

void history_begin_epoch(cluster_map *map);
void history_review(cluster_map *map);
history_mark history_now(const cluster_map *map);
bool history_contains(const cluster_map *map, history_mark mark);

/* Lets bytes be deleted again after a recovery. False if that was not paused. */
bool history_resume_reclaiming(cluster_map *map);

/* Hears what a DataNode remembers. Fails if the node is to be refused, or if we are. */
shoal_status history_witness(cluster_map *map, const heartbeat_item *beat, shoal_error *error);

void history_free(history *self);

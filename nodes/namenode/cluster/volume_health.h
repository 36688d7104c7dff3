/* How one volume stands: its copies, its waste, what it has lost, and its part in the totals. */
#pragma once

#include "nodes/namenode/cluster/cluster_map.h"

typedef struct {
    uint32_t listed;
    uint32_t readable; /* on a node that is up, in any state, strays included */
    uint32_t whole;    /* those that count */
    uint32_t staying;  /* those that count and are meant to stay where they are */
    bool busy;         /* an order is in flight */
} volume_health;

volume_health volume_health_of(const volume *subject);

static inline bool replica_is_staying(const replica *self)
{
    return self->listed && !self->leaving && !self->node->draining;
}

/* The space that compacting it would give back, or 0 if that is too little to be worth it. */
uint64_t volume_health_waste_bytes(const replica *copy);

/* Whether a partial replica lacks a slot that is still live. True if that cannot be told. */
bool volume_health_lacks_live_slot(cluster_map *map, const replica *copy);

/* The live slots that no node that is up can serve; absent if there is none. */
shoal_status volume_health_lost_slots(cluster_map *map, const volume *subject, arena *memory,
                                      bytes *out, shoal_error *error);

/* Brings the volume's part in the cluster map's totals and its nodes' sums up to date. */
void volume_health_account(cluster_map *map, volume *subject);

void volume_health_note_stuck(cluster_map *map, const volume *subject, const shoal_error *why);
void volume_health_clear_stuck(cluster_map *map, const volume *subject);

/*
 * The volumes that are not sealed yet: opening them, and sealing them.
 *
 * As few take leases as keep every disk busy, so that clients share syncs. The next is opened
 * before it is needed, so that no lease waits for one.
 */
#pragma once

#include "nodes/namenode/cluster/placement.h"

/* Retires the volumes that an earlier epoch left open. */
void open_volumes_inherit(cluster_map *map);

/* Opens and seals volumes to suit the nodes that are up. */
void open_volumes_tend(cluster_map *map);
void open_volumes_touch_all(cluster_map *map);
void open_volumes_review(cluster_map *map, volume *subject);

/* How many volumes should take leases at a time. */
size_t open_volumes_wanted(const cluster_map *map);

/* How many copies a new volume could have without the nodes in `avoid`, which may be NULL. */
uint32_t open_volumes_width(const cluster_map *map, const node_set *avoid);

/* Begins to open a volume of that width, which is not 0. */
open_volume *open_volumes_open(cluster_map *map, const node_set *avoid);

/* Whether all of its replicas can take writes, as far as we know. */
bool open_volumes_is_sound(const volume *subject);

/* These two accept a volume that is already past that state. */
void open_volumes_retire(cluster_map *map, volume *subject);
void open_volumes_seal(cluster_map *map, volume *subject);

/* Notes that a lease has been granted now. */
void open_volumes_extend(const cluster_map *map, open_volume *self);

/* Changes to the model's volumes and replicas. Each keeps the nodes' sums right, and has the volume
 * reviewed. */
#pragma once

#include "nodes/namenode/cluster/cluster_map.h"

volume *tracker_find(const cluster_map *map, uint64_t id);
volume *tracker_add_volume(cluster_map *map, uint64_t id, volume_state state);
void tracker_remove_volume(cluster_map *map, volume *subject);

/* Has it reviewed in the next step. */
void tracker_touch(cluster_map *map, volume *subject);
void tracker_touch_node(cluster_map *map, node *holder);
void tracker_touch_homeless(cluster_map *map);

/* The same, and its record is saved. */
void tracker_change(cluster_map *map, volume *subject);

/* Moves it to the back of `queue`, or with NULL out of the one that it is in. */
void tracker_enqueue(volume *subject, volume_queue *queue);

/* It starts absent, and as a stray. */
replica *tracker_add_replica(cluster_map *map, volume *subject, node *holder, uint64_t id);

/* Lists a replica that is yet to be made. */
replica *tracker_place_replica(cluster_map *map, volume *subject, node *holder);
void tracker_delist(cluster_map *map, replica *copy);

/* It has no order. */
void tracker_remove_replica(cluster_map *map, replica *copy);

void tracker_set_state(cluster_map *map, replica *copy, replica_state state);
void tracker_set_suspect(cluster_map *map, replica *copy, bool suspect);

/* Bad news, which overrules the result of an order in flight: that may have been sent before it. */
void tracker_demote(cluster_map *map, replica *copy, replica_state state);

/* The same, for a replica that its node does not have. */
void tracker_lose(cluster_map *map, replica *copy);

/* Takes the sizes from a report, whether in a heartbeat or in a result. */
void tracker_measure(cluster_map *map, replica *copy, const replica_report *report);

/* Sets the replica's part of its node's `held_bytes` and `promised_bytes`. */
void tracker_charge(replica *copy, uint64_t held_bytes, uint64_t promised_bytes);

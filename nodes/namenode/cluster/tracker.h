/* Changes to the model's volumes and replicas. Each keeps the nodes' sums right, and has the volume
 * reviewed. */
#pragma once

#include "nodes/namenode/cluster/atlas.h"

volume *tracker_find(const atlas *map, uint64_t id);
volume *tracker_add_volume(atlas *map, uint64_t id, volume_state state);
void tracker_remove_volume(atlas *map, volume *subject);

/* Has it reviewed in the next step. */
void tracker_touch(atlas *map, volume *subject);
void tracker_touch_node(atlas *map, node *holder);
void tracker_touch_homeless(atlas *map);

/* The same, and its record is saved. */
void tracker_change(atlas *map, volume *subject);

/* Moves it to the back of `queue`, or with NULL out of the one that it is in. */
void tracker_enqueue(volume *subject, volume_queue *queue);

/* It starts absent, and as a stray. */
replica *tracker_add_replica(atlas *map, volume *subject, node *holder, uint64_t id);

/* Lists a replica that is yet to be made. */
replica *tracker_place_replica(atlas *map, volume *subject, node *holder);
void tracker_delist(atlas *map, replica *copy);

/* It has no errand. */
void tracker_remove_replica(atlas *map, replica *copy);

void tracker_set_state(atlas *map, replica *copy, replica_state state);
void tracker_set_suspect(atlas *map, replica *copy, bool suspect);

/* Bad news, which overrules the result of an order in flight: that may have been sent before it. */
void tracker_demote(atlas *map, replica *copy, replica_state state);

/* The same, for a replica that its node does not have. */
void tracker_lose(atlas *map, replica *copy);

/* Takes the sizes from a report, whether in a heartbeat or in a result. */
void tracker_measure(atlas *map, replica *copy, const replica_report *report);

/* Sets the replica's part of its node's `held_bytes` and `promised_bytes`. */
void tracker_charge(replica *copy, uint64_t held_bytes, uint64_t promised_bytes);

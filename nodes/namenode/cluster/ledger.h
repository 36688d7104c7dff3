/* Changes to the model's volumes and replicas. Each keeps the nodes' sums right, and has the volume
 * reviewed. */
#pragma once

#include "nodes/namenode/cluster/atlas.h"

volume *ledger_find(const atlas *map, uint64_t id);
volume *ledger_add_volume(atlas *map, uint64_t id, volume_state state);
void ledger_remove_volume(atlas *map, volume *subject);

/* Has it reviewed in the next step. */
void ledger_touch(atlas *map, volume *subject);
void ledger_touch_node(atlas *map, node *holder);
void ledger_touch_homeless(atlas *map);

/* The same, and its record is saved. */
void ledger_change(atlas *map, volume *subject);

/* Moves it to the back of `queue`, or with NULL out of the one that it is in. */
void ledger_enqueue(volume *subject, volume_queue *queue);

/* It starts absent, and as a stray. */
replica *ledger_add_replica(atlas *map, volume *subject, node *holder, uint64_t id);

/* Lists a replica that is yet to be made. */
replica *ledger_place_replica(atlas *map, volume *subject, node *holder);
void ledger_delist(atlas *map, replica *copy);

/* It has no errand. */
void ledger_remove_replica(atlas *map, replica *copy);

void ledger_set_state(atlas *map, replica *copy, replica_state state);
void ledger_set_suspect(atlas *map, replica *copy, bool suspect);

/* Bad news, which overrules the result of an order in flight: that may have been sent before it. */
void ledger_demote(atlas *map, replica *copy, replica_state state);

/* Takes the sizes from a report, whether in a heartbeat or in a result. */
void ledger_measure(atlas *map, replica *copy, const replica_report *report);

/* Sets the replica's part of its node's `held_bytes` and `promised_bytes`. */
void ledger_charge(replica *copy, uint64_t held_bytes, uint64_t promised_bytes);

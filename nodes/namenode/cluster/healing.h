/*
 * Decides the next thing to do for a sealed volume, whose record is durable. There is one order in
 * flight for a volume at most, so no copy is dropped while another is being made from it.
 *
 * A copy of live chunks is dropped only if it is not listed, and a listed one has just been read
 * from end to end and found whole.
 */
#pragma once

#include "nodes/namenode/cluster/cluster_map.h"

/* `turn` is the node that may be sent an order now, or NULL. */
void healing_review(cluster_map *map, volume *subject, const node *turn);

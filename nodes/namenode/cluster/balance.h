/*
 * Moves sealed volumes to nodes that hold less than their share, such as new ones. A move lists one
 * more replica and marks another as leaving; healing does the rest.
 */
#pragma once

#include "nodes/namenode/cluster/cluster_map.h"

/* Starts a few moves, and sets `balance_us`. It looks at a bounded number of volumes. */
void balance_round(cluster_map *map);

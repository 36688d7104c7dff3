/* The cluster map's part of the status: all but the namespace's figures and the NameNode's own row.
 */
#pragma once

#include "nodes/namenode/cluster/cluster_map.h"
#include "src/protocol/status.h"

/* The first of `out->nodes` is left for the caller, and returned. All of it is in `memory`. */
node_status *overview_take(const cluster_map *map, arena *memory, cluster_status *out);

/* What is behind `shoal node`: taking DataNodes and their disks out of the cluster. */
#pragma once

#include "nodes/namenode/cluster/cluster_map.h"
#include "src/protocol/admin.h"

shoal_status retirement_drain(cluster_map *map, bytes name, arena *memory, drain_progress *out,
                              shoal_error *error);
shoal_status retirement_progress(cluster_map *map, bytes name, arena *memory, drain_progress *out,
                                 shoal_error *error);
shoal_status retirement_undrain(cluster_map *map, bytes name, shoal_error *error);
shoal_status retirement_forget(cluster_map *map, bytes name, shoal_error *error);

/* Sets `*target` to the node that must now be sent op_adopt_disks. It is NULL if the node had come
 * back with none of its data, and has only to be let in. */
shoal_status retirement_replace_disk(cluster_map *map, bytes name, node **target,
                                     shoal_error *error);

static inline bool node_is_drained(const node *member)
{
    return member->draining && member->replica_count == 0;
}

/* What DataNodes say in their heartbeats: who they are, their disks and their replicas. */
#pragma once

#include "nodes/namenode/cluster/cluster_map.h"

/* `key` is the one that the sender proved. The result points into `memory` and the cluster map. */
shoal_status reports_hear(cluster_map *map, const heartbeat_item *sent, const public_key *key,
                          arena *memory, heartbeat_result *out, shoal_error *error);

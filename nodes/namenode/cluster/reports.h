/* What DataNodes say in their heartbeats: who they are, their disks and their replicas. */
#pragma once

#include "nodes/namenode/cluster/atlas.h"

/* `key` is the one that the sender proved. The result points into `memory` and the atlas. */
shoal_status reports_hear(atlas *map, const heartbeat_item *sent, const public_key *key,
                          arena *memory, heartbeat_result *out, shoal_error *error);

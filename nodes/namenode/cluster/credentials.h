/* A DataNode is tied to the key that it registered with, so no other server can speak for it. */
#pragma once

#include "nodes/namenode/cluster/cluster_map.h"
#include "src/server/reactor.h"

/* SHOAL_DENIED if the heartbeat claims the ID or the name of a node that has another key. Revoking
 * that key frees the node for a new one. */
shoal_status credentials_check(cluster_map *map, const heartbeat_item *beat, const request *sender,
                               shoal_error *error);

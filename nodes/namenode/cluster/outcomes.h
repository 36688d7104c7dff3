/* What the result of an order about a replica changes in the model. */
#pragma once

#include "nodes/namenode/cluster/node_orders.h"

void outcomes_succeeded(cluster_map *map, const node_order *task, const void *result);
void outcomes_failed(cluster_map *map, const node_order *task, const shoal_error *failure);

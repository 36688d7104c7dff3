/* What clients ask of the cluster: where to write, where to read, and a look at a bad copy. */
#pragma once

#include "nodes/namenode/cluster/cluster_map.h"
#include "src/protocol/placement.h"

/* SHOAL_BUSY means that a volume is on its way: ask again after the next step. `asked_us` is when
 * the client asked, and so is `map->now_us` the first time. */
shoal_status clients_lease(cluster_map *map, const lease_item *item, int64_t asked_us,
                           arena *memory, lease_result *out, shoal_error *error);

/* How many copies a put would get now, or why it would fail. */
shoal_status clients_write_copies(const cluster_map *map, uint32_t *copies, shoal_error *error);

shoal_status clients_locate(cluster_map *map, const locate_item *item, arena *memory,
                            locate_result *out, shoal_error *error);

void clients_complain(cluster_map *map, const complain_item *item);

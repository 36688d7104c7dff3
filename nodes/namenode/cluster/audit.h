/* What is behind `shoal check`: having every copy verified now, and listing what is lost. */
#pragma once

#include "nodes/namenode/cluster/cluster_map.h"
#include "src/protocol/admin.h"

shoal_status audit_begin(cluster_map *map, const check_item *item, check_progress *out,
                         shoal_error *error);
shoal_status audit_progress(cluster_map *map, uint64_t id, check_progress *out, shoal_error *error);
shoal_status audit_lost(cluster_map *map, const lost_item *item, arena *memory, lost_result *out,
                        shoal_error *error);

/* Forgets the checks that nobody has asked about for too long at `now_us`. */
void audit_expire(cluster_map *map, int64_t now_us);

/* What is behind `shoal check`: having every copy verified now, and listing what is lost. */
#pragma once

#include "nodes/namenode/cluster/atlas.h"
#include "src/protocol/admin.h"

shoal_status audit_begin(atlas *map, const check_item *item, check_progress *out,
                         shoal_error *error);
shoal_status audit_progress(atlas *map, uint64_t id, check_progress *out, shoal_error *error);
shoal_status audit_lost(atlas *map, const lost_item *item, arena *memory, lost_result *out,
                        shoal_error *error);

/* Forgets the checks that nobody has asked about for too long at `now_us`. */
void audit_expire(atlas *map, int64_t now_us);

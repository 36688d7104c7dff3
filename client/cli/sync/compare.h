/* Reads both trees of a sync, changing nothing, and makes its plan. */
#pragma once

#include "client/cli/sync/steps.h"
#include "client/cli/sync/sync.h"

/* `remote_top` is NULL if the cluster's directory is yet to be made. False if the plan cannot be
 * trusted, the cause of which has been reported. */
bool compare_trees(sync_run *sync, const shoal_info *remote_top, steps *plan);

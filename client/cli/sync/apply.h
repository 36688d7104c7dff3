/* Carrying out the plan of a sync, or only showing it. Failures go to the transfer. */
#pragma once

#include "client/cli/sync/steps.h"
#include "client/cli/sync/sync.h"

void apply_to_cluster(sync_run *sync, steps *plan);
void apply_locally(sync_run *sync, steps *plan);
void apply_dry_run(sync_run *sync, steps *plan);

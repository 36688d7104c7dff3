/* Reading the local side of a sync. */
#pragma once

#include "client/cli/sync/steps.h"
#include "client/cli/sync/sync.h"

/* Adds all that is below the root to `found`. False if anything was missed, which it reports. */
bool local_tree_list(sync_run *sync, steps *found);

/* Whether the file at `path` can be read, and has this checksum. */
bool local_file_has_checksum(sync_run *sync, const char *path, uint32_t crc32c);

/* Copying one file, link or directory within the cluster. Failures go to the transfer. */
#pragma once

#include "client/cli/copy/transfer.h"

/* Has `source`, which `info` describes, copied to `target` with its time and attributes, after
 * everything that was added before it. A directory is copied without its contents. */
void relay_entry(transfer *run, const char *source, const char *target, const shoal_info *info);

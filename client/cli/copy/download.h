/* Fetching one file, link or directory from the cluster. Failures go to the transfer. */
#pragma once

#include "client/cli/copy/tree.h"

/* Has `remote`, which `info` describes, written at `path` in `into`, after everything that was
 * added before it. The process's umask must be 0; `mask` stands in for it where no mode was stored.
 */
void download_entry(tree *into, const char *path, const char *remote, const shoal_info *info,
                    mode_t mask);

/* Fails one file, or stops the transfer if the cluster can serve nothing at all. */
void download_fail_remotely(transfer *run, const char *remote, const shoal_error *cause);

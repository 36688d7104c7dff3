/* Fetching one file, link or directory from the cluster. Failures go to the transfer. */
#pragma once

#include "client/cli/copy/tree.h"

/* Has `remote`, which `info` describes, written at `path` in `into`, after everything that was
 * added before it. The process's umask must be 0; `mask` stands in for it where no mode was stored.
 */
void download_entry(tree *into, const char *path, const char *remote, const shoal_info *info,
                    mode_t mask);

/* The same for a file or a link that has its content already, and needs only the time and mode. */
void download_metadata(tree *into, const char *path, const shoal_info *info);

/* Adds `work` to `to`, with a read of all of a small file. Gives the memory that the bytes will be
 * in, which the caller frees once the job has finished. */
void *download_fetch(window *to, job *work, const char *remote, const shoal_info *info);

/* For a large file. NULL if it cannot be read, which is reported. */
shoal_reader *download_open(transfer *run, const char *remote);

/* Whether `take` accepted every block of the file. */
bool download_pour(transfer *run, const char *remote, shoal_reader *reader,
                   bool (*take)(void *context, bytes block), void *context);

/* Fails one file, or stops the transfer if the cluster can serve nothing at all. */
void download_fail_remotely(transfer *run, const char *remote, const shoal_error *cause);

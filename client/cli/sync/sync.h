/*
 * shoal sync. It lists the local tree, compares that with the cluster's listing, and only then
 * acts, so it knows whether it saw all of the source before it deletes anything. It keeps no state
 * between runs: running it again is what resumes it.
 */
#pragma once

#include "client/cli/copy/transfer.h"

#define SYNC_REMOTE_PREFIX "shoal:"

typedef struct {
    bool deletes;
    bool dry_run;
    bool checksum;
} sync_settings;

/* One run, for the parts of sync to share. */
typedef struct {
    transfer run;
    const sync_settings *settings;
    bool is_upload;
    const char *local;
    char remote[SHOAL_PATH_MAX + 1]; /* tidy */
    int root;                        /* `local`, open; -1 if it is yet to be made */

    /* What the plan comes to. Like a tally, it leaves directories out. */
    uint64_t files_to_copy;
    uint64_t bytes_to_copy;
    uint64_t files_to_delete;
} sync_run;

extern const command sync_command;

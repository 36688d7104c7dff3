/* shoald --recover: rebuilds a NameNode's lost metadata, knowing only its settings. */
#pragma once

#include "nodes/namenode/cluster/settings.h"

#include <stdio.h>

typedef struct {
    const cluster_settings *settings;
    const char *data_dir;
    bool accept_stale; /* go on although a much later copy may exist */
    FILE *report;      /* is told what was recovered, and what may be missing */
} recover_options;

/* Changes nothing on the DataNodes. If it fails or is killed, it can be run again. */
shoal_status recover_metadata(const recover_options *options, shoal_error *error);

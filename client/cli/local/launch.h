/* Starting what is not running of a local cluster, and waiting until it is fit for use. */
#pragma once

#include "client/cli/local/configs.h"

typedef enum {
    LAUNCH_READY,   /* a put would get all its copies, and any standby could take over */
    LAUNCH_UNREADY, /* every server runs, but `error` says why a put would not */
    LAUNCH_FAILED,  /* or interrupted; the servers that this call started have been stopped */
} launch_outcome;

/* Fills in the processes of `layout`. If one that it started exits, points `*culprit` at it. */
launch_outcome launch(const char *folder, local_layout *layout, const process **culprit,
                      shoal_error *error);

/* Has the cluster read and mend every copy of what is at or below a path, and waits for it. */
#pragma once

#include "src/protocol/admin.h"

/* `path` is tidy. Shows progress on standard error, and begins again if the NameNode restarts. */
shoal_status verify_copies(shoal *client, const char *path, check_progress *outcome,
                           shoal_error *error);

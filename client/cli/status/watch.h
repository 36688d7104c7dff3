/* `status --watch`: redraws a terminal, or else prints one report after another. */
#pragma once

#include "client/cli/status/poller.h"

/* Runs until the user ends it or the output fails, and gives the last health seen. It takes
 * `*client` as poller_start() does. */
shoal_status status_watch(shoal **client, bool json, health_level *last, shoal_error *error);

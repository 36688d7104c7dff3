/* What the commands on names share: showing an entry, and working through paths. */
#pragma once

#include "client/cli/command.h"
#include "src/base/text.h"

#include <jansson.h>

const char *entry_type_name(shoal_type type);

/* Local time, as "2025-01-31 23:59", or with `exact` "2025-01-31 23:59:59.123456789 +0100". */
short_text entry_time(int64_t time_ns, bool exact);

/* What the broker's `stat` gives, with `name` under `key`. */
json_t *entry_json(const char *key, const char *name, const shoal_info *info);

/* Acts on one path. On failure it may set `*advice` for command_fail(). */
typedef shoal_status path_action(invocation *call, const char *path, const char **advice,
                                 shoal_error *error);

/* Acts on each operand, or on the root if there is none, and gives the exit status. It reports a
 * failure and goes on, unless the rest would only wait for the same absent server. */
int for_each_path(invocation *call, path_action *act);

/* Whether a failure is the cluster's rather than one path's. */
bool is_outage(shoal_status status);

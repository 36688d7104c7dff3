/* Paths in the namespace. A tidy path is "/" or has "/name" once for each level. */
#pragma once

#include "src/base/error.h"

/* Checks `path`, and writes it to `out` with a leading '/', no doubled or trailing '/', and a
 * terminator. Fails with SHOAL_INVALID or SHOAL_TOO_LARGE. */
shoal_status path_tidy(bytes path, char out[SHOAL_PATH_MAX + 1], bytes *tidy, shoal_error *error);

/* Takes the first name off `*rest`, which starts as a tidy path. False when none is left. */
bool path_next(bytes *rest, bytes *name);

/* Of a tidy path. The root is its own parent, and has an empty name. */
bytes path_parent(bytes path);
bytes path_name(bytes path);

/* Whether `path` is `ancestor` or below it. Both are tidy. */
bool path_within(bytes path, bytes ancestor);

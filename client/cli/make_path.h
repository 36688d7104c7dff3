/* `mkdir -p` on this machine. */
#pragma once

#include "src/base/error.h"

#include <sys/types.h>

/* Makes the directory `path` and its missing parents. One that is there already is success. */
shoal_status make_path(const char *path, mode_t mode, shoal_error *error);

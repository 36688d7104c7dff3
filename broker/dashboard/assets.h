/* The files of page/, which are part of the program. */
#pragma once

#include "src/base/bytes.h"

/* `name` is the path below /_shoal/, where "" is the page itself. False if there is no such file.
 */
bool assets_find(const char *name, const char **content_type, bytes *contents);

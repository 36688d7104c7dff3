/* What the benchmark's small programs share. They measure one thing, so any error ends them. */
#pragma once

#include "src/base/error.h"

/* Unless `status` is SHOAL_OK, prints `error` and exits. */
void tool_require(shoal_status status, const shoal_error *error);

/* Exits unless `text` is a number from `min` to `max`. */
uint64_t tool_number(const char *text, uint64_t min, uint64_t max);

/* A server's log: one line per event on standard error, from any thread. Never used by libshoal. */
#pragma once

#include "src/base/error.h"

PRINTF_LIKE(1) void log_info(const char *format, ...);
PRINTF_LIKE(1) void log_warning(const char *format, ...);
PRINTF_LIKE(1) void log_error(const char *format, ...);

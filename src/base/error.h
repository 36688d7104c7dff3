/*
 * The one error style: return a status, and fill a message that gains context on the way up.
 * Every function here accepts NULL for `error`. Put users' text in with text_quote().
 */
#pragma once

#include "shoal.h"
#include "src/base/bytes.h"

/* Codes that pass between servers and libshoal, which acts on them and never shows them. */
#define STATUS_SEALED ((shoal_status)(SHOAL_IO + 1))  /* the lease has ended: write elsewhere */
#define STATUS_EXPIRED ((shoal_status)(SHOAL_IO + 2)) /* the session has ended: open another */
#define STATUS_STANDBY ((shoal_status)(SHOAL_IO + 3)) /* nothing was done: ask the leader */

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

PRINTF_LIKE(3) void error_format(shoal_error *error, shoal_status status, const char *format, ...);

/* Fills `error` and gives `status`. A macro, so that an analyser can see which status. */
#define error_set(error, status, ...) (error_format(error, status, __VA_ARGS__), (status))

/* Fills `error` with "what: the system's words for `code`", and gives the nearest status:
 * not_found, exists, no_space, denied and so on, or else io. */
PRINTF_LIKE(3) shoal_status error_system(shoal_error *error, int code, const char *format, ...);

/* Puts "context: " before the message, and gives `status`, which is what the callee returned. */
#define error_wrap(error, status, ...) (error_prefix(error, __VA_ARGS__), (status))
PRINTF_LIKE(2) void error_prefix(shoal_error *error, const char *format, ...);

/* Copies `cause` to `error`, and gives its status. */
shoal_status error_copy(shoal_error *error, const shoal_error *cause);

/* The inverse of shoal_status_name(). A code that we do not know is io. */
shoal_status error_status_named(bytes name);

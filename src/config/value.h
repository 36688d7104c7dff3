/* Numbers, sizes and durations as people type them, in config files and on command lines. */
#pragma once

#include "src/base/error.h"
#include "src/base/text.h"

/* Each fails with SHOAL_INVALID: "expected ..., but found '...'". */
shoal_status value_parse_number(const char *text, uint64_t *out, shoal_error *error);

/* "4096", "4K", "1.5 GiB", "10gb". K, M, G and T are powers of 1,024, however they are spelt. */
shoal_status value_parse_size(const char *text, uint64_t *size_bytes, shoal_error *error);

/* "250ms", "30s", "10 min", "1.5h", "14d". A number alone is refused, unless it is 0. */
shoal_status value_parse_duration(const char *text, uint64_t *time_ms, shoal_error *error);

/* Exact, in the largest unit that divides them. */
short_text value_format_size(uint64_t size_bytes);
short_text value_format_duration(uint64_t time_ms);

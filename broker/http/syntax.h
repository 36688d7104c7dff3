/* HTTP's small grammars: escapes, dates, lists and ranges. Nothing here keeps state. */
#pragma once

#include "broker/http/exchange.h"

/* Splits and decodes a request's target. False for a bad escape or an escaped NUL. */
bool http_target_parse(const char *target, arena *memory, const char **path, http_fields *query);

/* By name, and then by value. */
void http_fields_sort(http_fields fields);

/* Appends `text` with all but letters, digits, "-._~" and perhaps '/' written as %XX. */
void http_escape(buffer *out, bytes text, bool keep_slashes);

/* Without the spaces and tabs around it. */
bytes http_trim(bytes text);

/* Takes `prefix` off `text`, if it is there. */
bool http_skip(bytes *text, const char *prefix);

/* Takes the next item that is not empty, trimmed, off a list. False when none is left. */
bool http_list_next(bytes *rest, char separator, bytes *item);
bool http_list_has(bytes list, char separator, bytes wanted);

/* Decimal digits and nothing else. False if there are none, or the number is 2^63 or more. */
bool http_number_parse(bytes text, uint64_t *out);

typedef struct {
    char text[32];
} http_date;

http_date http_date_format(int64_t time_s); /* "Sun, 06 Nov 1994 08:49:37 GMT" */
bool http_date_parse(const char *text, int64_t *time_s);

typedef struct {
    uint64_t offset;
    uint64_t size_bytes;
} http_range;

typedef enum {
    RANGE_IGNORED, /* absent, malformed or several: the reply is the whole file */
    RANGE_SATISFIED,
    RANGE_UNSATISFIABLE,
} http_range_outcome;

/* What a Range header, which may be NULL, selects of a file. Sets `out` to the whole if ignored. */
http_range_outcome http_range_parse(const char *header, uint64_t file_bytes, http_range *out);

/* The type that a name's extension stands for, or "application/octet-stream". */
const char *http_media_type(const char *name);

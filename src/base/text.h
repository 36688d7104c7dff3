/* Users' bytes made safe and readable for a message, a log or a terminal. */
#pragma once

#include "src/base/buffer.h"

/* Returned by value, so that it can be an argument: printf("%s", text_quote(path).text). */
typedef struct {
    char text[256];
} short_text;

bool text_is_utf8(bytes text);

/* Appends `text` with a backslash, control and direction characters, and bytes that are not UTF-8
 * written as \\, \n or \xNN. */
void text_escape(buffer *out, bytes text);

/* The same for a sentence that may have been escaped already, such as a peer's message: it leaves
 * backslashes alone. */
void text_sanitize(buffer *out, bytes text);

/* Escaped and in single quotes, with the middle of a long one left out. */
short_text text_quote(bytes text);

short_text text_size(uint64_t size_bytes);  /* "1.5 GiB" */
short_text text_duration(uint64_t time_ms); /* "250 ms", "3 min" */

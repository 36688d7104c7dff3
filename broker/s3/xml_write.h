/* Writes S3's XML documents into a buffer. Element names are ours, and are not escaped. */
#pragma once

#include "src/base/buffer.h"

/* The declaration, and the opening of `root` in S3's namespace. End it with xml_close(). */
void xml_begin(buffer *out, const char *root);

/* The declaration alone, for a root such as Error that has no namespace. */
void xml_declare(buffer *out);

void xml_open(buffer *out, const char *name);
void xml_close(buffer *out, const char *name);

/* Appends escaped text. A control character becomes a character reference, as at Amazon, although
 * XML 1.0 parsers refuse most of them. A byte that is not UTF-8 becomes U+FFFD. */
void xml_escape(buffer *out, bytes text);

/* Whole elements. Absent bytes or a NULL string write nothing. */
void xml_bytes(buffer *out, const char *name, bytes text);
void xml_text(buffer *out, const char *name, const char *text);
void xml_number(buffer *out, const char *name, uint64_t value);
void xml_flag(buffer *out, const char *name, bool value);
void xml_time(buffer *out, const char *name, int64_t time_ns); /* 2009-10-12T17:50:30.000Z */

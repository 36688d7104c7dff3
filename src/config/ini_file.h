/*
 * The lines of an INI file as people save it: with a BOM, CRLF, indentation, comments after `;` or
 * `#`, and quotes around a value. inih does the parsing.
 */
#pragma once

#include "src/base/error.h"

enum { INI_LINE_MAX = 8192, INI_FILE_MAX = 1 << 20 };

typedef struct {
    int number;
    const char *section;
    const char *name; /* NULL for the line that starts a section */
    const char *value;
    const char *problem; /* for a line that is neither: what was expected */
    bool quoted;         /* the whole value was */
} ini_line;

typedef shoal_status ini_visitor(void *context, const ini_line *line, shoal_error *error);

/* Stops at the first failure, and puts "PATH:LINE" before its message. */
shoal_status ini_file_read(const char *path, ini_visitor *visit, void *context, shoal_error *error);

/* Puts "PATH:LINE" before a message, or only the path if `line` is 0. */
void ini_file_locate(const char *path, int line, shoal_error *error);

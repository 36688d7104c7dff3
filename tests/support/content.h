/* A file's bytes, described briefly enough to remember thousands of them. */
#pragma once

#include "src/base/buffer.h"

typedef struct {
    uint64_t seed;
    size_t size;
} content;

/* Random, and the same each time. The caller ends it with buffer_free(). */
buffer content_bytes(content self);

bool content_matches(content self, bytes found);

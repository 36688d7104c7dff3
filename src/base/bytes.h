/* A borrowed run of bytes, which is not terminated and may hold NUL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *data; /* NULL means absent, which is not the same as empty */
    size_t size;
} bytes;

static inline bytes bytes_at(const void *data, size_t size)
{
    return (bytes){data, size};
}

/* The bytes of a C string; absent for NULL. */
static inline bytes bytes_of(const char *text)
{
    return bytes_at(text, text ? strlen(text) : 0);
}

static inline bytes bytes_slice(bytes self, size_t offset, size_t size)
{
    return bytes_at(self.data ? self.data + offset : NULL, size);
}

static inline bool bytes_starts_with(bytes self, bytes prefix)
{
    return self.size >= prefix.size &&
           (prefix.size == 0 || memcmp(self.data, prefix.data, prefix.size) == 0);
}

static inline bool bytes_equal(bytes a, bytes b)
{
    return a.size == b.size && bytes_starts_with(a, b);
}

/* Orders as memcmp does, with a prefix before what it begins. */
static inline int bytes_compare(bytes a, bytes b)
{
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

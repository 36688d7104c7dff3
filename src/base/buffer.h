/* Owned bytes that grow. Zero is an empty buffer. */
#pragma once

#include "src/base/bytes.h"

typedef struct {
    uint8_t *data;
    size_t size;
    size_t capacity;
} buffer;

/* Makes room for `size` more bytes and returns where they go, without counting them yet. */
uint8_t *buffer_reserve(buffer *self, size_t size);

/* Appends. Bytes that were written where buffer_reserve() said are counted without a copy. */
void buffer_append(buffer *self, bytes more);

/* Appends what printf() would write. A terminator follows it, and is not counted. */
__attribute__((format(printf, 2, 3))) void buffer_print(buffer *self, const char *format, ...);

void buffer_free(buffer *self);

static inline bytes buffer_bytes(const buffer *self)
{
    return bytes_at(self->data, self->size);
}

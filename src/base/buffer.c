#include "src/base/buffer.h"

#include "src/base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { SMALLEST_CAPACITY = 256 };

uint8_t *buffer_reserve(buffer *self, size_t size)
{
    if (!self->data || size > self->capacity - self->size) {
        self->capacity = MAX(self->size + size, MAX(2 * self->capacity, SMALLEST_CAPACITY));
        self->data = memory_resize(self->data, self->capacity);
    }
    return self->data + self->size;
}

void buffer_append(buffer *self, bytes more)
{
    if (more.size == 0)
        return;
    uint8_t *end = buffer_reserve(self, more.size);
    if (end != more.data)
        memmove(end, more.data, more.size);
    self->size += more.size;
}

void buffer_print(buffer *self, const char *format, ...)
{
    for (size_t wanted = 1;;) {
        char *end = (char *)buffer_reserve(self, wanted);
        size_t room = self->capacity - self->size;
        va_list arguments;
        va_start(arguments, format);
        int size = vsnprintf(end, room, format, arguments);
        va_end(arguments);
        wanted = (size_t)MAX(size, 0) + 1;
        if (wanted <= room) {
            self->size += wanted - 1;
            return;
        }
    }
}

void buffer_free(buffer *self)
{
    free(self->data);
    *self = (buffer){0};
}

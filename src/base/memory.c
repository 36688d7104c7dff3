#include "src/base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void *memory_require(void *memory)
{
    if (!memory)
        abort();
    return memory;
}

void *memory_new(size_t size)
{
    return memory_require(calloc(1, MAX(size, 1)));
}

void *memory_resize(void *memory, size_t size)
{
    return memory_require(realloc(memory, MAX(size, 1)));
}

char *memory_text(bytes text)
{
    char *copy = memory_new(text.size + 1);
    if (text.size)
        memcpy(copy, text.data, text.size);
    return copy;
}

char *memory_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return memory_require(size < 0 ? NULL : text);
}

void memory_keep_large_blocks(void)
{
    /* Otherwise each large frame is mapped, faulted in page by page, and unmapped again. */
    mallopt(M_MMAP_THRESHOLD, 20 << 20);
    mallopt(M_TRIM_THRESHOLD, 48 << 20);
    /* Frames are freed on another thread than made them, so every arena would keep a hoard. */
    mallopt(M_ARENA_MAX, 4);
}

void memory_give_back(void)
{
    malloc_trim(0);
}

size_t memory_resident_bytes(void)
{
    size_t pages = 0;
    FILE *sizes = fopen("/proc/self/statm", "re");
    if (sizes) {
        if (fscanf(sizes, "%*s %zu", &pages) != 1)
            pages = 0;
        fclose(sizes);
    }
    return pages * (size_t)getpagesize();
}

/*
 * Allocation for sizes that we have bounded. These abort rather than return NULL, as libzmq does.
 * A size that a caller of libshoal chooses goes to malloc(), and a failure becomes an error.
 */
#pragma once

#include "src/base/bytes.h"

#include <sys/param.h> /* MIN, MAX, howmany */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The `type` whose `member` is at `pointer`. */
#define CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define RETURNS_MEMORY __attribute__((returns_nonnull, warn_unused_result))

RETURNS_MEMORY void *memory_new(size_t size);                  /* zeroed */
RETURNS_MEMORY void *memory_resize(void *memory, size_t size); /* the new part is not zeroed */
RETURNS_MEMORY char *memory_text(bytes text);                  /* a terminated copy */
RETURNS_MEMORY __attribute__((format(printf, 1, 2))) char *memory_format(const char *format, ...);

/* Aborts if `memory`, fresh from some allocator, is NULL. */
RETURNS_MEMORY void *memory_require(void *memory);

/* Has malloc keep large blocks for reuse. It changes the whole process, so libshoal never calls it.
 */
void memory_keep_large_blocks(void);

/* Returns the blocks that are being kept to the kernel. */
void memory_give_back(void);

/* Of this process; 0 if the kernel does not say. */
size_t memory_resident_bytes(void);

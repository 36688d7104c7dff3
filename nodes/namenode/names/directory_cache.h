/*
 * The IDs of directories that were walked through lately, in fixed memory. Any thread may use it,
 * and none ever waits.
 *
 * Nothing is invalidated. The store holds a random "shape" that changes with every rename or remove
 * of a directory, and what is cached under one shape is found only by views that see the same. A
 * view may thus find a directory made after its snapshot, but sees nothing in it, as is right.
 */
#pragma once

#include "src/base/bytes.h"

typedef struct directory_cache directory_cache;

typedef struct {
    uint64_t shape;
    uint64_t parent;
    bytes name;
} directory_name;

directory_cache *directory_cache_new(void);
void directory_cache_destroy(directory_cache **self);

/* 0 if it is not there. */
uint64_t directory_cache_find(directory_cache *self, const directory_name *wanted);
void directory_cache_add(directory_cache *self, const directory_name *name, uint64_t directory);

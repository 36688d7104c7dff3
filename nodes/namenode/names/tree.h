/* Finds what a path names, in one view. Check view_failure() before believing any answer. */
#pragma once

#include "nodes/namenode/names/directory_cache.h"
#include "nodes/namenode/names/entry.h"

enum { DEPTH_MAX = SHOAL_PATH_MAX / 2 };

typedef struct {
    view *state;
    directory_cache *cache;
    uint64_t shape;
    uint64_t root; /* the directory that paths start from */
} tree;

tree tree_of(view *state, directory_cache *cache);

/* Where a path leads. It points into itself, so it is never copied. */
typedef struct {
    bytes path;    /* tidy */
    bytes name;    /* its last */
    bytes missing; /* the parents that do not exist, as "/name" for each */
    bool found;
    entry entry;
    size_t depth;
    uint64_t parents[DEPTH_MAX]; /* the `depth` that do exist, from the root down */
    char text[SHOAL_PATH_MAX + 1];
} place;

/* Fails only for a malformed path, or one that leads through a file. */
shoal_status tree_locate(const tree *self, bytes path, place *out, shoal_error *error);

/* The same, and SHOAL_NOT_FOUND if nothing is there. */
shoal_status tree_find(const tree *self, bytes path, place *out, shoal_error *error);

/* The ID of the directory with that name, or 0. */
uint64_t tree_child(const tree *self, uint64_t parent, bytes name);

/* The deepest that exists. */
static inline uint64_t place_parent(const place *self)
{
    return self->depth ? self->parents[self->depth - 1] : ABOVE_ROOT;
}

/* Fails with "'PATH' WORDS". */
shoal_status path_failure(shoal_error *error, shoal_status status, bytes path, const char *words);

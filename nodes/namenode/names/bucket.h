/* Paths as an object store sees them: a top-level directory, and a key within it. */
#pragma once

#include "nodes/namenode/names/tree.h"

/* It points into itself, so it is never copied. */
typedef struct {
    uint64_t bucket; /* its directory */
    bytes key;       /* with no leading '/' */
    char text[SHOAL_PATH_MAX + 1];
} bucket_key;

/* Each of these is SHOAL_NOT_FOUND only if there is no such bucket. */

/* For a path that is a bucket's own, and for one that is below it. Neither reads below it. */
shoal_status bucket_find(const tree *names, bytes path, bucket_key *out, shoal_error *error);
shoal_status bucket_find_key(const tree *names, bytes path, bucket_key *out, shoal_error *error);

/* tree_locate() for a path below a bucket, with no further reads. */
shoal_status bucket_locate(const tree *names, bytes path, place *out, shoal_error *error);

/* Whether any file, link or marker is below it. */
bool directory_has_keys(view *state, uint64_t directory);

/* False for a directory that is no marker and has no keys: an object store does not see it. */
bool entry_counts(view *state, const entry *self);

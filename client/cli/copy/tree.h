/*
 * A local tree that is being filled, each directory before what it holds.
 *
 * It moves one name at a time and never through a symbolic link, so nothing can be made outside its
 * root. It holds two descriptors however deep it goes. A directory gets its time and its final mode
 * when it is left, since filling it would change the one and might be barred by the other.
 */
#pragma once

#include "client/cli/copy/transfer.h"

typedef struct {
    mode_t mode;
    int64_t mtime_ns;
    bool mode_is_default; /* none is stored, so a directory that exists keeps its own */
} directory_metadata;

typedef struct {
    transfer *run;
    const char *root_name;
    int root;
    int current; /* the directory reached last; -1 if we have lost our way */

    /* Private. */
    buffer path;    /* of `current`, with a '/' after each name */
    buffer blocked; /* the same of the last directory that could not be entered */
    struct tree_level *levels;
    size_t depth;
} tree;

/* Opens the directory `root_name`, which must outlast the tree. */
shoal_status tree_open(tree *self, transfer *run, const char *root_name, shoal_error *error);

/* Leaves every directory, and frees the tree. */
void tree_close(tree *self);

/* Makes or enters the directory at `path`, which is below the root, or is empty for the root. */
void tree_add_directory(tree *self, const char *path, directory_metadata metadata);

/* Removes what is at `path`, and never what a link points to. A directory is entered, and goes when
 * it is left, by which time all that it held must have been removed. */
void tree_remove(tree *self, const char *path, bool is_directory);

/* Gives what is at `path` another name in the same directory. */
void tree_rename(tree *self, const char *path, const char *new_name);

/* Makes `current` the directory that holds `path`, and gives the last name of that. NULL if it
 * cannot be reached, which is reported once for all that the directory would hold. */
const char *tree_reach(tree *self, const char *path);

/* Reports that `path` could not be written, because of the errno value `cause`. */
void tree_fail(const tree *self, const char *path, int cause);

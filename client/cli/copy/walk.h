/*
 * A walk over a local tree, in memory and descriptors that do not grow with its size or its depth.
 * It follows no link, and visits a directory before what it holds, in no other particular order.
 */
#pragma once

#include "src/base/error.h"

typedef struct {
    int directory;      /* open, for the *at() calls */
    const char *name;   /* relative to that */
    const char *path;   /* relative to the root */
    unsigned char type; /* DT_REG, DT_DIR and so on, but never DT_UNKNOWN */
} walk_entry;

typedef enum { WALK_ON, WALK_SKIP /* this directory's contents */, WALK_STOP } walk_step;

typedef struct {
    walk_step (*visit)(void *context, const walk_entry *entry);
    void (*fail)(void *context, const char *path, int cause); /* optional; `cause` is an errno */
    void *context;
} walk_visitor;

/* Visits everything below the open directory `root`. */
void walk(int root, const walk_visitor *visitor);

/* For coming back to a `path` that a walk gave, when any of its directories may have become a link.
 * Opens the one that holds it, for the *at() calls, and gives its last `*name`. -1 sets errno. */
int walk_open_parent(int root, const char *path, const char **name);

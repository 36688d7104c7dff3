/* A directory's entries, a page at a time, so that memory does not follow its size. */
#pragma once

#include "shoal.h"

/* Start with `client`, `path` and `recursive` set and the rest zero. */
typedef struct {
    shoal *client;
    const char *path;
    bool recursive;
    bool in_trash;  /* list what has been removed from `path` instead */
    const char *id; /* with that: list what this item holds */
    shoal_result *page;
    shoal_status status; /* once pages_next() is false: SHOAL_OK at the end, or why it stopped */
} pages;

/* Replaces `page` with the next one. False at the end and on failure, with nothing left to free. */
bool pages_next(pages *self, shoal_error *error);

/* For a caller that stops early. */
void pages_close(pages *self);

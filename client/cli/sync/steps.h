/*
 * Lists of any length of what a tree holds, or of what sync is to do about it.
 *
 * Steps are added in any order. They come back phase by phase, each in the order of SHOAL_LIST, so
 * that a directory comes before what it holds.
 */
#pragma once

#include "client/cli/copy/transfer.h"
#include "client/cli/sync/sorter.h"

typedef enum {
    PHASE_CLEAR, /* removes what is in the way of something of another type */
    PHASE_COPY,
    PHASE_DELETE, /* comes last, since what it removes may be the only copy of a file that fails */
    PHASES,
} step_phase;

typedef enum {
    STEP_REMOVE,
    STEP_ENTER,     /* a directory that stays as it is, with another step somewhere below it */
    STEP_SET_ASIDE, /* renames a local directory that is in the way to `info.target` */
    STEP_COPY,
    STEP_RETOUCH, /* the content is right, but not the time or the mode */

    STEP_FOUND,
    STEP_FOUND_SPECIAL, /* a local socket, named pipe or device */
} step_action;

typedef struct {
    step_action action;
    const char *path; /* from the top of the tree, for which it is empty */
    shoal_info info;
    step_phase phase;
} step;

typedef struct {
    sorter records;
    buffer scratch;
    buffer attributes;
} steps;

void steps_init(steps *self);
void steps_free(steps *self);
void steps_add(steps *self, const step *added);

/* `*out` lasts until the next call. False at the end, and if the list could not be kept. */
bool steps_next(steps *self, step *out);

/* If the list could not be kept, stops the transfer and gives false. */
bool steps_check(const steps *self, transfer *run);

/* Replaces what `key` holds with the bytes that `of` is ordered by among steps of its kind. */
void step_key(const step *of, buffer *key);

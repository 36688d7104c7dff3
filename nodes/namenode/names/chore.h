/* The durable queues of background work, each in order of time. reclaim.h serves them. */
#pragma once

#include "nodes/namenode/names/editor.h"

typedef enum {
    QUEUE_GARBAGE = KEY_GARBAGE,   /* by when it lost its name, so a new reclaim_after applies */
    QUEUE_EXPIRY = KEY_EXPIRY,     /* by when to look at it */
    QUEUE_TRASH = KEY_TRASH_QUEUE, /* by when it was removed, so a new trash_expiry applies */
} chore_queue;

/* These numbers are stored. */
typedef enum {
    CHORE_FILE,      /* id: a version. number: the part to go on from */
    CHORE_TREE,      /* number: a directory. id: the name to go on from */
    CHORE_RUNS,      /* runs: of a part that was replaced */
    CHORE_SESSION,   /* number */
    CHORE_TOKEN,     /* id */
    CHORE_UPLOAD,    /* id */
    CHORE_MULTIPART, /* id: its key, less the letter */
    CHORE_BUCKET,    /* number: a removed directory that has multiparts */
    CHORE_TRASH,     /* id: an item's key, less the letter */
    CHORE_KINDS,
} chore_kind;

typedef struct {
    uint32_t kind;
    bytes id;
    uint64_t number;
    run_list runs;

    queue_position position; /* from its key */
} chore;

typedef struct {
    chore *items;
    size_t count;
} chore_list;

/* Does some of a chore, and takes the records that it dealt with off `*budget`, which is not 0.
 * False if there is more to do, with `self` changed to say where. */
typedef bool chore_function(editor *edit, chore *self, size_t *budget);

void chore_add(editor *edit, chore_queue queue, uint64_t time_ms, chore work);

/* Up to `limit` of the first, with times no later than `until_ms`, in view_memory(). One that
 * cannot be decoded has the kind CHORE_KINDS. */
chore_list chores_due(view *state, chore_queue queue, uint64_t until_ms, size_t limit);

/* Says that none is left before `first`, so later scans need not pass their deleted keys. */
void chores_start_at(editor *edit, chore_queue queue, const chore *first);

void chore_update(editor *edit, chore_queue queue, const chore *self);
void chore_remove(editor *edit, chore_queue queue, const chore *self);

/*
 * Keeps a client's requests in order. Two claims conflict if they have the same scope, one is a
 * change, and a path of one is a path of the other, or above or below it. A claim is granted once
 * every earlier claim that it conflicts with has been released, and waits for nothing else.
 *
 * Claiming and releasing cost one step per name in the path, however many claims there are.
 * It belongs to one thread.
 */
#pragma once

#include "src/base/table.h"

#include <sys/queue.h>

/* A deeper path is locked as its ancestor at this depth, which bounds the memory of a claim. */
enum { LOCK_DEPTH_MAX = 64 };

typedef struct path_claim path_claim;
typedef struct path_holds path_holds;

/* Lives inside its owner, and starts as zero. */
struct path_claim {
    uint64_t scope;
    /* Tidy, and the second may be absent. Text before the first '/' names a tree of its own. */
    bytes paths[2];
    bool change;
    void (*granted)(path_claim *claim);

    /* Private. */
    enum { CLAIM_NONE, CLAIM_UNLISTED, CLAIM_WAITING, CLAIM_READY, CLAIM_HELD } state;
    size_t blocked;
    path_holds *holds;
    TAILQ_ENTRY(path_claim) link;
};

typedef struct {
    table nodes;
    uint64_t last_turn;
    size_t changes;
    TAILQ_HEAD(, path_claim) unlisted; /* granted reads that no change has had to look for */
    TAILQ_HEAD(, path_claim) ready;    /* to be told that they are granted */
    bool granting;
} path_locks;

void path_locks_init(path_locks *self);

/* True if it is granted at once. Otherwise a later release calls its `granted`. */
bool path_locks_claim(path_locks *self, path_claim *claim);

/* Ends a claim, granted or not. Accepts one that was never made. */
void path_locks_release(path_locks *self, path_claim *claim);

/* Takes the locks out of a granted change, so that they outlast it until path_locks_drop(). */
path_holds *path_claim_detach(path_claim *claim);
void path_locks_drop(path_locks *self, path_holds *holds); /* accepts NULL */

static inline bool path_claim_waiting(const path_claim *claim)
{
    return claim->state == CLAIM_WAITING || claim->state == CLAIM_READY;
}

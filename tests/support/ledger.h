/*
 * What the cluster has acknowledged about a numbered set of files, kept outside the cluster.
 *
 * Each file has one request in flight at a time, so the ledger knows what a read must give: the
 * last acknowledged change, or one whose outcome was unknown. Any other answer, and a callback that
 * runs twice, is a broken promise, which fails the test when it next settles the ledger.
 */
#pragma once

#include "tests/support/content.h"
#include "tests/support/testbed.h"

typedef struct ledger ledger;

/* What has completed since the ledger was last settled. */
typedef struct {
    uint64_t changes; /* acknowledged */
    uint64_t reads;   /* that gave an answer, which may be that the file is absent */
    uint64_t failures;
    uint64_t by_status[SHOAL_IO + 1]; /* of the failures */
    shoal_error first_failure;
    int64_t slowest_us;
} ledger_tally;

typedef struct {
    char text[48];
} ledger_name;

/* Files 0 to `files` - 1, all absent. It lasts until the test ends. */
ledger *ledger_new(testbed *bed, size_t files);

size_t ledger_size(const ledger *self);
ledger_name ledger_path(size_t file);

/* ---- From any thread. Each waits for its file and for room in `client`, and then submits. ---- */

void ledger_put(ledger *self, shoal *client, size_t file, size_t size);
void ledger_remove(ledger *self, shoal *client, size_t file);
void ledger_get(ledger *self, shoal *client, size_t file);

/* These do not wait. */
bool ledger_busy(ledger *self, size_t file);
ledger_tally ledger_so_far(ledger *self);

/* ---- From the test's thread ------------------------------------------------------------------ */

/* Waits for the requests in flight, and starts a new tally. */
ledger_tally ledger_settle(ledger *self);

/* The same, and none of them may have failed. */
ledger_tally ledger_settle_without_failures(ledger *self);

/* Puts `count` files from `first`, through the testbed's client. All must succeed. */
void ledger_fill(ledger *self, size_t first, size_t count, size_t size);

/* Reads every file through a new client. All must be readable and right. What it finds decides the
 * unknown outcomes, so no change may still be on its way to the NameNode. */
void ledger_verify(ledger *self);

/* Whether the file is known to exist, and if so with what. `out` may be NULL. */
bool ledger_content(ledger *self, size_t file, content *out);

/* The sum of those files' sizes. */
uint64_t ledger_live_bytes(ledger *self);

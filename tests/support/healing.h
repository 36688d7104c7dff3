/* A testbed that heals in moments, and ways to see that it has. */
#pragma once

#include "src/protocol/admin.h"
#include "tests/support/testbed.h"

enum { HEALING_VOLUME_BYTES = 1 << 20, HEALING_VOLUME_SLOTS = 64 };

/* testbed_prepare() and testbed_start() with tiny volumes and short timers, so that rare paths are
 * common. `settings`, for the NameNode, go on top of those, and may be NULL. No node is ever taken
 * for dead unless they set `dead_after`. */
void healing_prepare(testbed *bed, unsigned datanodes, const char *settings);
void healing_prepare_as(testbed *bed, const testbed_plan *plan, const char *settings);
void healing_start(testbed *bed, unsigned datanodes, const char *settings);

/* Waits until the NameNode says that every volume has all its copies, and has no work in hand. */
void healing_wait(testbed *bed);

/* Has every copy read, verified and mended now, and waits for that. */
check_progress healing_check(testbed *bed);

/* Kills a DataNode, and waits until the NameNode has missed it. */
void healing_lose(testbed_node *node);

/* Waits until the server has run that much longer: for showing that it does not do something. */
void healing_let_run(testbed_node *node, uint64_t time_ms);

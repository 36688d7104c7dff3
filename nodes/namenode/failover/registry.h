/*
 * The registry of NameNodes. Each signs it in etcd from a thread of its own, whatever else it is
 * doing, and reads what the others have signed. It serves status and trimming: no election depends
 * on it. Any thread may call these.
 */
#pragma once

#include "nodes/namenode/failover/layout.h"
#include "nodes/namenode/settings.h"
#include "nodes/namenode/store.h"
#include "src/protocol/status.h"

typedef struct registry registry;

shoal_status registry_start(const namenode_config *settings, store *own, registry **out,
                            shoal_error *error);
void registry_destroy(registry **self); /* accepts a pointer to NULL */

/* What to sign next: where this NameNode's store is, and why it could not take over. Either may be
 * NULL. Without another report within STUCK_TERMS, it signs that the NameNode hangs. */
void registry_report(registry *self, store *own, const char *problem);

/* The lowest batch number among the other NameNodes, up or down; UINT64_MAX if there are none. */
uint64_t registry_lowest_batch(registry *self);

/* Whether another NameNode is up and has no problem. */
bool registry_has_heir(registry *self);

/* For the leader: marks its own row, adds the others, and fills `failover_problem`. */
void registry_describe(registry *self, uint64_t batch_number, arena *memory,
                       cluster_status *status);

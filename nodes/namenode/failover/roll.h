/*
 * The roll of NameNodes. Each signs it in etcd from a thread of its own, whatever else it is doing,
 * and reads what the others have signed. It serves status and trimming: no election depends on it.
 * Any thread may call these.
 */
#pragma once

#include "nodes/namenode/failover/layout.h"
#include "nodes/namenode/settings.h"
#include "nodes/namenode/store.h"
#include "src/protocol/status.h"

typedef struct roll roll;

shoal_status roll_start(const namenode_config *settings, store *own, roll **out,
                        shoal_error *error);
void roll_destroy(roll **self); /* accepts a pointer to NULL */

/* What to sign next: where this NameNode's store is, and why it could not take over. Either may be
 * NULL. Without another report within STUCK_TERMS, it signs that the NameNode hangs. */
void roll_report(roll *self, store *own, const char *problem);

/* The lowest batch number among the other NameNodes, up or down; UINT64_MAX if there are none. */
uint64_t roll_lowest_batch(roll *self);

/* Whether another NameNode is up and has no problem. */
bool roll_has_heir(roll *self);

/* For the leader: marks its own row, adds the others, and fills `failover_problem`. */
void roll_describe(roll *self, uint64_t batch_number, arena *memory, cluster_status *status);

/*
 * A NameNode that takes turns with others. One thread moves it between two duties:
 *
 *     standby (standby.h) --- wins a term (term.h) ---> leader (leader.h)
 *             ^------------------ the term ends ------------'
 *
 * Each change of duty is a restart of all but the store: connections close, and nothing in memory
 * outlives a term. So a takeover rests on what a restart already gets right.
 */
#pragma once

#include "nodes/namenode/settings.h"

typedef struct failover failover;

/* Returns once it listens, as a standby. It needs no answer from etcd for that. */
shoal_status failover_start(const namenode_config *settings, failover **out, shoal_error *error);

/* Hands over, if it leads. Accepts a pointer to NULL. */
void failover_stop(failover **self);

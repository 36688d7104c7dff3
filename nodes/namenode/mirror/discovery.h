/*
 * Finds the DataNodes with no metadata: listens at the NameNode's address, which they never stop
 * dialling, and notes who calls. Every request is refused as a NameNode that is starting would
 * refuse it, so nobody registers and clients keep trying.
 */
#pragma once

#include "src/protocol/control.h"
#include "src/server/server.h"

typedef struct discovery discovery;

typedef struct {
    bytes name;
    peer peer;
    history_mark seen;
} discovered_node;

typedef ARRAY_OF(discovered_node) discovered_list;

/* `*out` is to be stopped even after a failure. */
shoal_status discovery_start(const server_settings *settings, discovery **out, shoal_error *error);
void discovery_stop(discovery **self);

/* Those that have belonged to a cluster, so far, in `memory`. Their text lasts as long as `self`.
 */
discovered_list discovery_take(discovery *self, arena *memory);

/*
 * Finds the DataNodes with no metadata: listens at the NameNode's address, which they never stop
 * dialling, and notes who calls. Every request is refused as a NameNode that is starting would
 * refuse it, so nobody registers and clients keep trying.
 */
#pragma once

#include "src/protocol/control.h"
#include "src/server/server.h"

typedef struct roll_call roll_call;

typedef struct {
    bytes name;
    peer peer;
    history_mark seen;
} caller;

typedef ARRAY_OF(caller) caller_list;

/* `*out` is to be stopped even after a failure. */
shoal_status roll_call_start(const server_settings *settings, roll_call **out, shoal_error *error);
void roll_call_stop(roll_call **self);

/* Those that have belonged to a cluster, so far, in `memory`. Their text lasts as long as `self`.
 */
caller_list roll_call_take(roll_call *self, arena *memory);

/*
 * The broker's dealings with the cluster as a whole: it announces the broker every second, and
 * answers `status`. It has a thread and a client of its own, so neither waits behind files.
 */
#pragma once

#include "client/lib/health/monitor.h"
#include "src/server/reactor.h"

#include <msgpack/object.h>

typedef struct lookout lookout;

/* Takes `client`, even on failure. `name` and `address` must outlast the lookout. */
shoal_status lookout_start(shoal *client, const char *name, const char *address, lookout **out,
                           shoal_error *error);

/* For others that survey the cluster. It lasts as long as the lookout. */
health_monitor *lookout_monitor(const lookout *self);

/* Starts the announcements, once the broker is listening. */
void lookout_announce(lookout *self);

/* Answers `incoming` with the cluster's health. Callers at about one time share one survey. */
void lookout_report(lookout *self, request *incoming, const msgpack_object *id,
                    int64_t deadline_us);

/* Answers who is waiting, says goodbye to the NameNode, frees the lookout and clears the pointer.
 * Accepts a pointer to NULL. */
void lookout_destroy(lookout **self);

/*
 * The broker's dealings with the cluster as a whole: it announces the broker every second, and
 * answers `status`. It has a thread and a client of its own, so neither waits behind files.
 */
#pragma once

#include "client/lib/health/monitor.h"
#include "src/server/reactor.h"

#include <msgpack/object.h>

typedef struct cluster_link cluster_link;

/* Takes `client`, even on failure. `name` and `address` must outlast the link. */
shoal_status cluster_link_start(shoal *client, const char *name, const char *address,
                                cluster_link **out, shoal_error *error);

/* For others that survey the cluster. It lasts as long as the link. */
health_monitor *cluster_link_monitor(const cluster_link *self);

/* Starts the announcements, once the broker is listening. */
void cluster_link_announce(cluster_link *self);

/* Answers `incoming` with the cluster's health. Callers at about one time share one survey. */
void cluster_link_report(cluster_link *self, request *incoming, const msgpack_object *id,
                         int64_t deadline_us);

/* Answers who is waiting, says goodbye to the NameNode, frees the link and clears the pointer.
 * Accepts a pointer to NULL. */
void cluster_link_destroy(cluster_link **self);

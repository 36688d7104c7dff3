/*
 * Finds out the cluster's health: it asks the NameNode, and then all of the nodes at once.
 *
 * A monitor remembers the nodes, so that it can go on asking them while the NameNode is down. Any
 * thread may use it, and polls may overlap.
 */
#pragma once

#include "client/lib/health/report.h"

/* A poll takes at most the sum of these, and that only if processes are frozen or cut off. */
enum { HEALTH_NAMENODE_WAIT_MS = 1500, HEALTH_NODE_WAIT_MS = 1000 };

typedef struct health_monitor health_monitor;

health_monitor *health_monitor_new(shoal *client);

/* Call it after shoal_close(), which ends the polls. Accepts a pointer to NULL. */
void health_monitor_destroy(health_monitor **self);

/* Runs where the client's other callbacks do. `report` lasts until it returns. A cluster that
 * cannot be reached is a report like any other. */
typedef void health_callback(void *context, const health_report *report);

/* Never blocks. Refuses as shoal_submit() does, or else calls back exactly once. */
shoal_status health_poll(health_monitor *self, health_callback *done, void *context,
                         shoal_error *error);

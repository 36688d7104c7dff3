/*
 * Takes a data folder out of service while a call to its disk is overdue, so that its replicas stop
 * counting. The folder's monitor cannot: it may be the one that hangs. It does bring the folder
 * back, unaided, since a stall can strike every node at once.
 */
#pragma once

#include "nodes/datanode/node.h"

typedef struct watchdog watchdog;

/* Gives NULL if the node has no disk_timeout. */
shoal_status watchdog_start(datanode *node, watchdog **out, shoal_error *error);

/* Frees it and clears the pointer. Accepts a pointer to NULL. */
void watchdog_stop(watchdog **self);

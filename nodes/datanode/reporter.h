/* Heartbeats to the NameNode. They have a thread and a connection of their own and never touch a
 * disk, so a node that is busy is not taken for dead. */
#pragma once

#include "nodes/datanode/node.h"

typedef struct reporter reporter;

shoal_status reporter_new(datanode *node, reporter **out, shoal_error *error);
shoal_status reporter_start(reporter *self, shoal_error *error);
void reporter_stop(reporter *self); /* accepts NULL */
void reporter_destroy(reporter **self);

/* Any thread, at any time between new and destroy. Each has a heartbeat sent without delay. */
void reporter_hasten(reporter *self);
void reporter_register(reporter *self);

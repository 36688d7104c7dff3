/* The servers that live under nodes/. */
#pragma once

#include "src/server/server.h"

extern const server_role namenode_role;
extern const server_role datanode_role;

/* Of namenode_role's settings. */
const char *namenode_data_dir(const void *settings);
bool namenode_has_failover(const void *settings);

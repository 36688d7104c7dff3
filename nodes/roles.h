/* The servers that live under nodes/. */
#pragma once

#include "src/server/server.h"

extern const server_role namenode_role;
extern const server_role datanode_role;

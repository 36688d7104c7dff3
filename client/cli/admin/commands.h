/* The operator's commands. */
#pragma once

#include "client/cli/command.h"

extern const command check_command;
extern const command node_command;
extern const command reclaim_command;

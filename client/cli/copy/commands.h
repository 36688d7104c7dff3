/* Files between this machine and the cluster, and within it. */
#pragma once

#include "client/cli/command.h"

extern const command put_command;
extern const command get_command;
extern const command cp_command;
extern const command cat_command;

/* A cluster on this machine, for trying Shoal and for developing against it. */
#pragma once

#include "client/cli/command.h"

extern const command up_command;
extern const command down_command;

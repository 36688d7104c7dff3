/* The commands that write keys and configs. */
#pragma once

#include "client/cli/command.h"

extern const command keygen_command;
extern const command init_command;

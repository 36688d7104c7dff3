/* `shoal manual` writes shoal(1) from the commands' tables, for `make install`. */
#pragma once

#include "client/cli/command.h"

extern const command manual_command;

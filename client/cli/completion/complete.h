/* `shoal complete LINE`, which the shell runs when Tab is pressed. It works from the commands'
 * tables: what an operand or an option's value is called says what may be offered for it. */
#pragma once

#include "client/cli/command.h"

extern const command complete_command;

/* The commands that read and change names, and move no file's bytes. */
#pragma once

#include "client/cli/command.h"

extern const command ls_command;
extern const command stat_command;
extern const command du_command;
extern const command mkdir_command;
extern const command mv_command;
extern const command rm_command;
extern const command trash_command;

#include "client/cli/command.h"

#include "client/cli/admin/commands.h"
#include "client/cli/names/commands.h"
#include "client/cli/status/commands.h"

const command *const commands[] = {
    &ls_command, &stat_command,   &du_command,    &mkdir_command, &mv_command,
    &rm_command, &status_command, &check_command, &node_command,  NULL,
};

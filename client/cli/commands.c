#include "client/cli/command.h"

#include "client/cli/admin/commands.h"
#include "client/cli/bench/bench.h"
#include "client/cli/completion/complete.h"
#include "client/cli/copy/commands.h"
#include "client/cli/local/commands.h"
#include "client/cli/manual.h"
#include "client/cli/names/bucket.h"
#include "client/cli/names/commands.h"
#include "client/cli/setup/commands.h"
#include "client/cli/status/commands.h"
#include "client/cli/sync/sync.h"

/* clang-format off */
const command *const commands[] = {
    &up_command,
    &down_command,
    &put_command,
    &get_command,
    &sync_command,
    &cat_command,
    &ls_command,
    &stat_command,
    &du_command,
    &mkdir_command,
    &mv_command,
    &cp_command,
    &rm_command,
    &trash_command,
    &status_command,
    &check_command,
    &node_command,
    &reclaim_command,
    &bucket_command,
    &keygen_command,
    &init_command,
    &bench_command,
    NULL,
};
/* clang-format on */

const command *const unlisted_commands[] = {&complete_command, &manual_command, NULL};

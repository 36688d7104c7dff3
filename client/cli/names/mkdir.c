#include "client/cli/names/commands.h"
#include "client/cli/names/entry.h"

typedef struct {
    bool parents;
} mkdir_settings;

static shoal_status make_directory(invocation *call, const char *path, const char **advice,
                                   shoal_error *error)
{
    (void)advice;
    return shoal_mkdir(call->client, path, error);
}

static int run_mkdir(invocation *call)
{
    return for_each_path(call, make_directory);
}

static const command_option mkdir_options[] = {
    {"parents", 'p', OPTION_FLAG, offsetof(mkdir_settings, parents),
     .help = "changes nothing: parents are always made"},
    {0},
};

const command mkdir_command = {
    .name = "mkdir",
    .operands = "PATH...",
    .min_operands = 1,
    .max_operands = OPERANDS_UNLIMITED,
    .summary = "Make a directory and its missing parents",
    .details = "A directory that is already there is not an error.",
    .example = "shoal mkdir /photos/2025/june",
    .options = mkdir_options,
    .settings_size = sizeof(mkdir_settings),
    .connects = true,
    .run = run_mkdir,
};

#include "client/cli/names/commands.h"
#include "client/cli/names/entry.h"

typedef struct {
    bool recursive;
    bool force;
    bool purge;
} rm_settings;

static shoal_status remove_path(invocation *call, const char *path, const char **advice,
                                shoal_error *error)
{
    const rm_settings *settings = call->settings;
    shoal_request request = {.op = SHOAL_REMOVE,
                             .path = path,
                             .recursive = settings->recursive,
                             .to_trash = !settings->purge};
    shoal_status status = shoal_call(call->client, &request, NULL, error);
    if (status == SHOAL_NOT_EMPTY || status == SHOAL_IS_A_DIRECTORY)
        *advice = "Add -r to remove it with all that it holds.";
    return status == SHOAL_NOT_FOUND && settings->force ? SHOAL_OK : status;
}

static int run_rm(invocation *call)
{
    return for_each_path(call, remove_path);
}

static const command_option rm_options[] = {
    {"recursive", 'r', OPTION_FLAG, offsetof(rm_settings, recursive),
     .help = "remove a directory with all that it holds"},
    {"force", 'f', OPTION_FLAG, offsetof(rm_settings, force),
     .help = "a path that does not exist is not an error"},
    {"purge", 0, OPTION_FLAG, offsetof(rm_settings, purge),
     .help = "remove for good, without using the trash"},
    {0},
};

const command rm_command = {
    .name = "rm",
    .operands = "PATH...",
    .min_operands = 1,
    .max_operands = OPERANDS_UNLIMITED,
    .summary = "Move files or directories to the trash",
    .details = "'shoal trash restore' brings them back for 24 hours, and until then they take up\n"
               "space. A tree of any size goes in one step.",
    .example = "shoal rm -r /photos/2019",
    .options = rm_options,
    .settings_size = sizeof(rm_settings),
    .connects = true,
    .run = run_rm,
};

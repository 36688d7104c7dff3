#include "client/cli/names/commands.h"
#include "client/cli/names/entry.h"
#include "src/base/arena.h"
#include "src/base/table.h"
#include "src/protocol/path.h"

#include <stdlib.h>

typedef struct {
    bool force;
} mv_settings;

typedef struct {
    invocation *call;
    char target[SHOAL_PATH_MAX + 1]; /* tidy */
    bool into_directory;
    arena memory;
    table arrived; /* the names that this command has moved into the directory */
} move;

static shoal_status is_directory(shoal *client, const char *path, bool *answer, shoal_error *error)
{
    shoal_result *found = NULL;
    shoal_status status = shoal_stat(client, path, &found, error);
    *answer = status == SHOAL_OK && found->info.type == SHOAL_DIRECTORY;
    shoal_result_free(&found);
    return status;
}

static shoal_status choose_target(move *self, shoal_error *error)
{
    const invocation *call = self->call;
    const char *typed = call->operands[call->operand_count - 1];
    bytes tidy;
    shoal_status status = path_tidy(bytes_of(typed), self->target, &tidy, error);
    if (status == SHOAL_OK)
        status = is_directory(call->client, self->target, &self->into_directory, error);
    if (status != SHOAL_OK && status != SHOAL_NOT_FOUND)
        return status;
    if (self->into_directory)
        return SHOAL_OK;

    /* A trailing '/' says that a directory is meant, which a renamed directory would be. */
    bool acceptable = call->operand_count == 2;
    if (acceptable && typed[strlen(typed) - 1] == '/') {
        status = is_directory(call->client, call->operands[0], &acceptable, error);
        if (status != SHOAL_OK)
            return status;
    }
    if (!acceptable)
        return error_set(error, SHOAL_NOT_A_DIRECTORY, "%s is not a directory",
                         text_quote(tidy).text);
    return SHOAL_OK;
}

static shoal_status rename_to(const move *self, const char *source, const char *target,
                              const char **advice, shoal_error *error)
{
    const mv_settings *settings = self->call->settings;
    shoal_request request = {
        .op = SHOAL_RENAME, .path = source, .to = target, .overwrite = settings->force};
    shoal_status status = shoal_call(self->call->client, &request, NULL, error);
    if (status == SHOAL_EXISTS && !settings->force)
        *advice = "Add -f to replace it.";
    return status;
}

static shoal_status move_into_directory(move *self, const char *source, const char **advice,
                                        shoal_error *error)
{
    char room[SHOAL_PATH_MAX + 1];
    bytes tidy;
    shoal_status status = path_tidy(bytes_of(source), room, &tidy, error);
    if (status != SHOAL_OK)
        return status;
    bytes name = arena_copy(&self->memory, path_name(tidy));
    if (table_find(&self->arrived, name))
        return error_set(error, SHOAL_EXISTS, "%s would replace the %s that was just moved",
                         text_quote(tidy).text, text_quote(name).text);

    char *target = memory_format("%s/%s", self->target, (const char *)name.data);
    status = rename_to(self, source, target, advice, error);
    free(target);
    if (status == SHOAL_OK)
        table_add(&self->arrived, arena_new(&self->memory, sizeof(table_entry)), name);
    return status;
}

static int run_mv(invocation *call)
{
    move self = {.call = call};
    shoal_error error;
    if (choose_target(&self, &error) != SHOAL_OK)
        return command_fail(call, &error, NULL);

    arena_init(&self.memory, SHOAL_PATH_MAX);
    int exit_status = EXIT_SUCCESS;
    shoal_status status = SHOAL_OK;
    for (size_t i = 0; i + 1 < call->operand_count && !is_outage(status); i++) {
        const char *source = call->operands[i];
        const char *advice = NULL;
        status = self.into_directory ? move_into_directory(&self, source, &advice, &error)
                                     : rename_to(&self, source, self.target, &advice, &error);
        if (status != SHOAL_OK)
            exit_status = command_fail(call, &error, advice);
    }
    while (table_first(&self.arrived))
        table_remove(&self.arrived, table_first(&self.arrived));
    arena_free(&self.memory);
    return exit_status;
}

static const command_option mv_options[] = {
    {"force", 'f', OPTION_FLAG, offsetof(mv_settings, force),
     .help = "replace a file, or an empty directory"},
    {0},
};

const command mv_command = {
    .name = "mv",
    .operands = "SOURCE... TARGET",
    .min_operands = 2,
    .max_operands = OPERANDS_UNLIMITED,
    .summary = "Rename, or move into a directory",
    .details = "If TARGET is a directory, each SOURCE moves into it. Each move is atomic, for a\n"
               "tree of any size. Nothing is replaced without -f.",
    .example = "shoal mv /inbox/cat.jpg /inbox/dog.jpg /photos",
    .options = mv_options,
    .settings_size = sizeof(mv_settings),
    .connects = true,
    .run = run_mv,
};

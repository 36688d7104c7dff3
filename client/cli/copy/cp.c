#include "client/cli/copy/commands.h"
#include "client/cli/copy/relay.h"
#include "client/cli/copy/remote_tree.h"
#include "client/cli/copy/survey.h"
#include "src/protocol/path.h"

#include <stdlib.h>

typedef struct {
    transfer *run;
    const char *target;
} tree_copy;

static void copy_below(void *context, const char *remote, const char *below, const shoal_info *info)
{
    const tree_copy *self = context;
    char *target = remote_join(self->target, bytes_of(below));
    relay_entry(self->run, remote, target, info);
    free(target);
}

static void copy_tree(transfer *run, const char *source, const char *target, const shoal_info *top)
{
    /* If the top cannot be made, one error says it all. */
    uint64_t failed = transfer_drain(run);
    relay_entry(run, source, target, top);
    if (transfer_drain(run) == failed)
        remote_tree_walk(run, source, copy_below, &(tree_copy){run, target});
}

static void copy_operand(transfer *run, const char *operand, const destination *to,
                         const char *base)
{
    char source[SHOAL_PATH_MAX + 1];
    shoal_result *found = remote_find_source(run, operand, source);
    bool is_directory = found && found->info.type == SHOAL_DIRECTORY;
    if (found && transfer_accepts(run, operand, is_directory)) {
        char *target = remote_join(base, destination_name_for(to, operand, is_directory));
        if (is_directory && destination_is_made_by_directory(to) && operand_name(operand).size > 0)
            transfer_offer_resume(run, true);
        if (path_within(bytes_of(target), bytes_of(source))) {
            shoal_error error;
            error_format(&error, SHOAL_INVALID,
                         "%s cannot be copied to %s: choose a target outside it",
                         text_quote(bytes_of(source)).text, text_quote(bytes_of(target)).text);
            transfer_fail(run, &error);
        } else {
            (is_directory ? copy_tree : relay_entry)(run, source, target, &found->info);
        }
        free(target);
    }
    shoal_result_free(&found);
}

static int run_cp(invocation *call)
{
    destination to;
    char base[SHOAL_PATH_MAX + 1];
    shoal_error error;
    if (remote_find_destination(call, &to, base, &error) != SHOAL_OK)
        return command_fail(call, &error, NULL);

    transfer run;
    transfer_begin(&run, call, call->settings);
    transfer_offer_resume(&run, false);
    survey_remote(&run);
    for (size_t i = 0; i < to.sources && transfer_active(&run); i++)
        copy_operand(&run, call->operands[i], &to, base);
    return transfer_end(&run);
}

const command cp_command = {
    .name = "cp",
    .operands = "SOURCE... TARGET",
    .min_operands = 2,
    .max_operands = OPERANDS_UNLIMITED,
    .summary = "Copy files within the cluster",
    .details = "Copies into TARGET if that is a directory, and otherwise to that name. DIR/.\n"
               "means what DIR holds. Keeps times, attributes and symbolic links. The bytes pass\n"
               "through this machine. To copy in or out of the cluster, use put or get.",
    .example = "shoal cp -r /photos /backup/photos",
    .options = copy_options,
    .settings_size = sizeof(copy_settings),
    .connects = true,
    .run = run_cp,
};

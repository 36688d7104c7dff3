#include "client/cli/copy/commands.h"
#include "client/cli/copy/precount.h"
#include "client/cli/copy/relay.h"
#include "client/cli/copy/remote_tree.h"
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
    transfer_drain(run); /* its directories are not ordered with the next operand */
}

/* A copy must not write where it has yet to read. Copying /a/b to /a would put /a/b/b at /a/b. */
static shoal_status check_overlap(transfer *run, const char *source, const char *target,
                                  shoal_error *error)
{
    if (path_within(bytes_of(target), bytes_of(source)))
        return error_set(error, SHOAL_INVALID,
                         "%s cannot be copied to %s: choose a target outside it",
                         text_quote(bytes_of(source)).text, text_quote(bytes_of(target)).text);
    if (!path_within(bytes_of(source), bytes_of(target)))
        return SHOAL_OK;
    char *inner = remote_join(source, bytes_of(remote_below(target, source)));
    shoal_status status = shoal_stat(run->call->client, inner, NULL, error);
    if (status == SHOAL_OK)
        status = error_set(
            error, SHOAL_INVALID,
            "%s would be written into %s, which is being copied: rename one of them first",
            text_quote(bytes_of(inner)).text, text_quote(bytes_of(source)).text);
    else if (status == SHOAL_NOT_FOUND || status == SHOAL_NOT_A_DIRECTORY ||
             status == SHOAL_TOO_LARGE)
        status = SHOAL_OK;
    free(inner);
    return status;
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
        shoal_error error;
        if (check_overlap(run, source, target, &error) == SHOAL_OK)
            (is_directory ? copy_tree : relay_entry)(run, source, target, &found->info);
        else
            transfer_fail(run, &error);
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
    precount_remote(&run);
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

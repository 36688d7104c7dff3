#include "client/cli/sync/sync.h"

#include "client/cli/copy/operands.h"
#include "client/cli/sync/apply.h"
#include "client/cli/sync/compare.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static const char only_directories[] = "sync is for directories. For one file, use put or get.";

static bool is_remote(const char *operand)
{
    return bytes_starts_with(bytes_of(operand), bytes_of(SYNC_REMOTE_PREFIX));
}

/* Only the target may be missing. */
static shoal_status open_local(sync_run *self, shoal_error *error)
{
    self->root = open(self->local, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (self->root >= 0 || (errno == ENOENT && !self->is_upload))
        return SHOAL_OK;
    int cause = errno;
    return error_system(error, cause, "read %s", text_quote(bytes_of(self->local)).text);
}

static shoal_status find_remote(sync_run *self, shoal *client, const char *operand,
                                shoal_result **top, shoal_error *error)
{
    shoal_status status = operand_tidy_remote(operand, self->remote, error);
    if (status != SHOAL_OK)
        return status;
    status = shoal_stat(client, self->remote, top, error);
    if (status == SHOAL_OK && (*top)->info.type != SHOAL_DIRECTORY)
        return error_set(error, SHOAL_NOT_A_DIRECTORY, "%s is not a directory",
                         text_quote(bytes_of(self->remote)).text);
    return status == SHOAL_NOT_FOUND && self->is_upload ? SHOAL_OK : status;
}

/* A person is told that there was nothing to do, which silence would leave in doubt. */
static void summarize(const sync_run *self)
{
    const transfer_tally *tally = &self->run.tally;
    if (isatty(STDERR_FILENO) && !self->run.call->json && !self->settings->dry_run)
        fprintf(stderr, "%" PRIu64 " copied (%s), %" PRIu64 " deleted, %" PRIu64 " skipped\n",
                tally->files, text_size(tally->bytes).text, tally->removed, tally->skipped);
}

static int synchronize(sync_run *self, const invocation *call, const shoal_info *remote_top)
{
    static const copy_settings mirroring = {.recursive = true, .force = true, .mirrors = true};
    transfer_begin(&self->run, call, &mirroring);
    if (!self->settings->dry_run)
        transfer_offer_resume(&self->run, false);
    steps plan;
    steps_init(&plan);
    if (compare_trees(self, remote_top, &plan)) {
        if (self->settings->dry_run)
            apply_dry_run(self, &plan);
        else if (self->is_upload)
            apply_to_cluster(self, &plan);
        else
            apply_locally(self, &plan);
    }
    steps_free(&plan);
    int exit_status = transfer_end(&self->run);
    if (exit_status == EXIT_SUCCESS)
        summarize(self);
    return exit_status;
}

static int run_sync(invocation *call)
{
    sync_run self = {.settings = call->settings, .is_upload = is_remote(call->operands[1])};
    if (is_remote(call->operands[0]) == self.is_upload)
        return command_misused(call, "one side, and only one, must be written shoal:/path");
    self.local = call->operands[!self.is_upload];
    const char *remote = call->operands[self.is_upload] + strlen(SYNC_REMOTE_PREFIX);
    if (!*remote) /* an unset shell variable must not come to mean the root */
        return command_misused(call, "shoal: needs a path after it; the root is shoal:/");

    shoal_error error;
    shoal_result *top = NULL;
    shoal_status status = open_local(&self, &error);
    if (status == SHOAL_OK)
        status = find_remote(&self, call->client, remote, &top, &error);
    int exit_status =
        status == SHOAL_OK
            ? synchronize(&self, call, top ? &top->info : NULL)
            : command_fail(call, &error, status == SHOAL_NOT_A_DIRECTORY ? only_directories : NULL);
    shoal_result_free(&top);
    if (self.root >= 0)
        close(self.root);
    return exit_status;
}

static const command_option sync_options[] = {
    {"delete", 0, OPTION_FLAG, offsetof(sync_settings, deletes),
     .help = "also delete what SRC does not have"},
    {"dry-run", 'n', OPTION_FLAG, offsetof(sync_settings, dry_run),
     .help = "print what would be done, and change nothing"},
    {"checksum", 'c', OPTION_FLAG, offsetof(sync_settings, checksum),
     .help = "compare files by checksum instead of by time"},
    {0},
};

const command sync_command = {
    .name = "sync",
    .operands = "SRC DST",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Make one directory match another, copying only what differs",
    .details = "One side is written shoal:/path, and the other is on this machine. A file is\n"
               "copied if its size or time differs. To resume, run the same command again.\n"
               "--delete uses the trash in the cluster, but deletes local files for good. It\n"
               "comes last, and is left out if anything could not be read or copied.",
    .example = "shoal sync --delete photos shoal:/backup/photos",
    .options = sync_options,
    .settings_size = sizeof(sync_settings),
    .connects = true,
    .run = run_sync,
};

#include "client/cli/copy/cat.h"
#include "client/cli/copy/commands.h"
#include "client/cli/copy/download.h"
#include "client/cli/copy/precount.h"
#include "client/cli/copy/remote_tree.h"
#include "client/cli/make_path.h"
#include "src/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    transfer run;
    destination to;
    mode_t mask;

    /* Opened for the first source that exists, so that a mistyped one makes no directories. */
    bool is_open;
    bool is_unusable;
    tree into;
    char *root_name;
    char *own_name; /* the destination's name in the root, or NULL if it is the root */
} getter;

/* ---- Trees ----------------------------------------------------------------------------------- */

typedef struct {
    getter *owner;
    const char *path; /* of the tree's top, from the root of the destination */
} tree_download;

static void get_below(void *context, const char *remote, const char *below, const shoal_info *info)
{
    const tree_download *self = context;
    char *local = memory_format("%s%s%s", self->path, *self->path ? "/" : "", below);
    download_entry(&self->owner->into, local, remote, info, self->owner->mask);
    free(local);
}

/* ---- Operands -------------------------------------------------------------------------------- */

static shoal_status open_destination(getter *self, bool source_is_directory, shoal_error *error)
{
    const destination *to = &self->to;
    bytes root = bytes_of(to->operand);
    bytes name = operand_name(to->operand);
    bool is_root = source_is_directory && destination_is_made_by_directory(to)
                       ? name.size == 0
                       : destination_must_be_directory(to);
    if (!is_root) {
        root.size = (size_t)(name.data - root.data);
        self->own_name = memory_text(name);
    }
    self->root_name = memory_text(root);
    shoal_status status = make_path(self->root_name, ACCESSPERMS & ~self->mask, error);
    if (status == SHOAL_OK)
        status = tree_open(&self->into, &self->run, self->root_name, error);
    self->is_open = status == SHOAL_OK;
    return status;
}

static void get_found(getter *self, const char *operand, const char *remote, const shoal_info *info)
{
    bool is_directory = info->type == SHOAL_DIRECTORY;
    if (!transfer_accepts(&self->run, operand, is_directory))
        return;
    shoal_error error;
    if (!self->is_open && open_destination(self, is_directory, &error) != SHOAL_OK) {
        transfer_fail(&self->run, &error);
        self->is_unusable = true;
        return;
    }
    if (is_directory && destination_is_made_by_directory(&self->to) &&
        operand_name(operand).size > 0)
        transfer_offer_resume(&self->run, true);
    char *path =
        memory_text(self->own_name ? bytes_of(self->own_name)
                                   : destination_name_for(&self->to, operand, is_directory));
    download_entry(&self->into, path, remote, info, self->mask);
    if (is_directory)
        remote_tree_walk(&self->run, remote, get_below, &(tree_download){self, path});
    free(path);
}

static void get_operand(getter *self, const char *operand)
{
    char remote[SHOAL_PATH_MAX + 1];
    shoal_result *found = remote_find_source(&self->run, operand, remote);
    if (found)
        get_found(self, operand, remote, &found->info);
    shoal_result_free(&found);
}

/* Standard output, a pipe or a device is written in place, and takes the files one after another.
 */
static int get_to_stream(invocation *call, const char *name)
{
    call->output_is_data = true;
    shoal_error error;
    if (strcmp(name, "-") != 0 && strcmp(name, "/dev/stdout") != 0) {
        int descriptor = open(name, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
        if (descriptor < 0 || dup2(descriptor, STDOUT_FILENO) < 0) {
            error_system(&error, errno, "write %s", text_quote(bytes_of(name)).text);
            return command_fail(call, &error, NULL);
        }
        close(descriptor);
    }
    return cat_files(call, call->operand_count - 1, (shoal_request){0});
}

static int run_get(invocation *call)
{
    getter self = {.to = {.operand = call->operands[call->operand_count - 1],
                          .sources = call->operand_count - 1}};
    if (!*self.to.operand)
        return command_misused(call, "the destination is empty");
    if (operand_is_stream(self.to.operand))
        return get_to_stream(call, self.to.operand);
    struct stat found;
    self.to.exists = stat(self.to.operand, &found) == 0;
    self.to.is_directory = self.to.exists && S_ISDIR(found.st_mode);

    /* Each file is then made with its stored mode, at no extra system call. */
    self.mask = umask(0);
    transfer_begin(&self.run, call, call->settings);
    transfer_offer_resume(&self.run, false);
    precount_remote(&self.run);
    for (size_t i = 0; i < self.to.sources && !self.is_unusable && transfer_active(&self.run); i++)
        get_operand(&self, call->operands[i]);
    transfer_drain(&self.run);
    if (self.is_open)
        tree_close(&self.into);
    free(self.root_name);
    free(self.own_name);
    umask(self.mask);
    return transfer_end(&self.run);
}

const command get_command = {
    .name = "get",
    .operands = "REMOTE... LOCAL",
    .min_operands = 2,
    .max_operands = OPERANDS_UNLIMITED,
    .summary = "Copy files out of the cluster",
    .details = "Copies as cp does: into LOCAL if that is a directory, and otherwise to that\n"
               "name. DIR/. means what DIR holds, and - is standard output. A file gets its name\n"
               "only when it is complete, and nothing is written through a symbolic link.",
    .example = "shoal get -r /backup/photos .",
    .options = copy_options,
    .settings_size = sizeof(copy_settings),
    .connects = true,
    .run = run_get,
};

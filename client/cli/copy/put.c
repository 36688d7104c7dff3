#include "client/cli/copy/commands.h"
#include "client/cli/copy/precount.h"
#include "client/cli/copy/remote_tree.h"
#include "client/cli/copy/upload.h"
#include "client/cli/copy/walk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* ---- Trees ----------------------------------------------------------------------------------- */

typedef struct {
    const upload *top;
    int root;
    buffer remote;
} tree_upload;

static upload upload_below(tree_upload *self, const char *path)
{
    self->remote.size = 0;
    if (strcmp(self->top->remote, "/") != 0)
        buffer_append(&self->remote, bytes_of(self->top->remote));
    buffer_append(&self->remote, bytes_of("/"));
    buffer_append(&self->remote, bytes_at(path, strlen(path) + 1));
    return (upload){.run = self->top->run,
                    .operand = self->top->operand,
                    .below = path,
                    .remote = (const char *)self->remote.data,
                    .directory = self->root,
                    .name = path};
}

static void fail_below(void *context, const char *path, int cause)
{
    upload file = upload_below(context, path);
    upload_fail_locally(&file, cause);
}

static walk_step visit_directory(const upload *directory)
{
    struct stat local;
    if (fstatat(directory->directory, directory->name, &local, AT_SYMLINK_NOFOLLOW) != 0) {
        upload_fail_locally(directory, errno);
        return WALK_SKIP;
    }
    upload_directory(directory, &local);
    /* A path that is too long is reported once, rather than for everything below it. */
    return strlen(directory->remote) > SHOAL_PATH_MAX ? WALK_SKIP : WALK_ON;
}

static walk_step visit(void *context, const walk_entry *entry)
{
    upload file = upload_below(context, entry->path);
    if (!transfer_active(file.run))
        return WALK_STOP;
    if (file.run->settings->resume && (entry->type == DT_REG || entry->type == DT_LNK)) {
        upload_unless_stored(&file); /* by its path from the root, which stays open */
        return WALK_ON;
    }
    file.directory = entry->directory;
    file.name = entry->name;
    switch (entry->type) {
    case DT_DIR:
        return visit_directory(&file);
    case DT_REG:
        upload_file(&file);
        break;
    case DT_LNK:
        upload_link(&file);
        break;
    default:
        transfer_skip_special(file.run, file.operand, file.below, DTTOIF(entry->type));
    }
    return WALK_ON;
}

static void put_tree(const upload *top, const struct stat *local)
{
    tree_upload tree = {.top = top, .root = open(top->name, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (tree.root < 0) {
        upload_fail_locally(top, errno);
        return;
    }
    /* If the top cannot be made, one error says it all. */
    uint64_t failed = transfer_drain(top->run);
    upload_directory(top, local);
    if (transfer_drain(top->run) == failed)
        walk(tree.root, &(walk_visitor){.visit = visit, .fail = fail_below, .context = &tree});
    transfer_drain(top->run);
    buffer_free(&tree.remote);
    close(tree.root);
}

/* ---- Operands -------------------------------------------------------------------------------- */

static void put_stream(const upload *source)
{
    bool is_input = strcmp(source->name, "-") == 0 || strcmp(source->name, "/dev/stdin") == 0;
    int descriptor = is_input ? STDIN_FILENO : open(source->name, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (descriptor < 0) {
        upload_fail_locally(source, errno);
        return;
    }
    upload_stream(source, descriptor);
    if (!is_input)
        close(descriptor);
}

static void put_operand(transfer *run, const char *operand, const destination *to, const char *base)
{
    /* As with cp, a link that is named is followed, except by a recursive copy. */
    upload source = {.run = run,
                     .operand = operand,
                     .below = "",
                     .directory = AT_FDCWD,
                     .name = operand,
                     .follow = !run->settings->recursive};
    bool is_stream = operand_is_stream(operand);
    struct stat local = {0};
    if (!is_stream &&
        fstatat(AT_FDCWD, operand, &local, source.follow ? 0 : AT_SYMLINK_NOFOLLOW) != 0) {
        upload_fail_locally(&source, errno);
        return;
    }
    bool is_directory = S_ISDIR(local.st_mode);
    if (!transfer_accepts(run, operand, is_directory))
        return;

    char *remote = remote_join(base, destination_name_for(to, operand, is_directory));
    source.remote = remote;
    if (is_directory && destination_is_made_by_directory(to) && operand_name(operand).size > 0)
        transfer_offer_resume(run, true);
    if (is_stream)
        put_stream(&source);
    else if (is_directory)
        put_tree(&source, &local);
    else if (run->settings->resume)
        upload_unless_stored(&source);
    else if (S_ISLNK(local.st_mode))
        upload_link(&source);
    else
        upload_file(&source);
    free(remote);
}

static int run_put(invocation *call)
{
    destination to;
    char base[SHOAL_PATH_MAX + 1];
    shoal_error error;
    if (remote_find_destination(call, &to, base, &error) != SHOAL_OK)
        return command_fail(call, &error, NULL);

    bool has_stream = false;
    for (size_t i = 0; i < to.sources; i++) {
        if (strcmp(call->operands[i], "-") == 0 && destination_must_be_directory(&to))
            return command_misused(call, "standard input needs a file's name, not the directory %s",
                                   text_quote(bytes_of(base)).text);
        has_stream |= operand_is_stream(call->operands[i]);
    }

    transfer run;
    transfer_begin(&run, call, call->settings);
    if (isatty(STDIN_FILENO) && strcmp(call->operands[0], "-") == 0) /* it is being typed */
        progress_stop(&run.bar);
    precount counting;
    precount_local_start(&counting, &run);
    if (!has_stream) /* what has been read from a pipe cannot be read again */
        transfer_offer_resume(&run, false);
    for (size_t i = 0; i < to.sources && transfer_active(&run); i++)
        put_operand(&run, call->operands[i], &to, base);
    transfer_drain(&run);
    precount_local_stop(&counting);
    return transfer_end(&run);
}

const command put_command = {
    .name = "put",
    .operands = "LOCAL... REMOTE",
    .min_operands = 2,
    .max_operands = OPERANDS_UNLIMITED,
    .summary = "Copy files into the cluster",
    .details = "Copies as cp does: into REMOTE if that is a directory, and otherwise to that\n"
               "name. DIR/. means what DIR holds, and - is standard input. Makes missing\n"
               "parents, and keeps times, permissions, empty directories and symbolic links.",
    .example = "shoal put -r photos /backup/photos",
    .options = copy_options,
    .settings_size = sizeof(copy_settings),
    .connects = true,
    .run = run_put,
};

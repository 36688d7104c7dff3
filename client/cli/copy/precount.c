#include "client/cli/copy/precount.h"

#include "client/cli/copy/operands.h"
#include "client/cli/copy/walk.h"
#include "src/base/thread.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PRECOUNT_TIMEOUT_MS = 1000
}; /* the copy itself does the waiting for a cluster that is down */

static void count_local(precount *self, const struct stat *found)
{
    if (S_ISREG(found->st_mode) || S_ISLNK(found->st_mode))
        progress_add(&self->run->bar.expected, 1, S_ISREG(found->st_mode) ? found->st_size : 0);
}

static walk_step visit(void *context, const walk_entry *entry)
{
    precount *self = context;
    struct stat found;
    if (entry->type != DT_DIR &&
        fstatat(entry->directory, entry->name, &found, AT_SYMLINK_NOFOLLOW) == 0)
        count_local(self, &found);
    return self->is_unwanted ? WALK_STOP : WALK_ON;
}

static void count_operand(precount *self, const char *operand)
{
    bool recursive = self->run->settings->recursive;
    struct stat found;
    if (fstatat(AT_FDCWD, operand, &found, recursive ? AT_SYMLINK_NOFOLLOW : 0) != 0)
        return;
    count_local(self, &found);
    int root = recursive && S_ISDIR(found.st_mode)
                   ? open(operand, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                   : -1;
    if (root >= 0) {
        walk(root, &(walk_visitor){.visit = visit, .context = self});
        close(root);
    }
}

static void *count_operands(void *context)
{
    precount *self = context;
    const invocation *call = self->run->call;
    for (size_t i = 0; i + 1 < call->operand_count && !self->is_unwanted; i++) {
        if (operand_is_stream(call->operands[i]))
            return NULL;
        count_operand(self, call->operands[i]);
    }
    self->run->bar.knows_total = true;
    return NULL;
}

void precount_local_start(precount *self, transfer *run)
{
    *self = (precount){.run = run};
    self->is_running = run->bar.is_shown && thread_start(&self->thread, "precount", count_operands,
                                                         self, NULL) == SHOAL_OK;
}

void precount_local_stop(precount *self)
{
    self->is_unwanted = true;
    if (self->is_running)
        pthread_join(self->thread, NULL);
}

void precount_remote(transfer *run)
{
    const invocation *call = run->call;
    for (size_t i = 0; run->bar.is_shown && i + 1 < call->operand_count; i++) {
        char path[SHOAL_PATH_MAX + 1];
        shoal_request request = {.op = SHOAL_STAT, .path = path, .timeout_ms = PRECOUNT_TIMEOUT_MS};
        shoal_result *found;
        if (!transfer_active(run) ||
            operand_tidy_remote(call->operands[i], path, NULL) != SHOAL_OK ||
            shoal_call(call->client, &request, &found, NULL) != SHOAL_OK)
            return;
        const shoal_info *info = &found->info;
        progress_add(&run->bar.expected, info->type == SHOAL_DIRECTORY ? (int64_t)info->files : 1,
                     (int64_t)info->size);
        shoal_result_free(&found);
    }
    run->bar.knows_total = true;
}

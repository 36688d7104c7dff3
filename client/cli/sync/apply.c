#include "client/cli/sync/apply.h"

#include "client/cli/copy/download.h"
#include "client/cli/copy/metadata.h"
#include "client/cli/copy/remote_tree.h"
#include "client/cli/copy/upload.h"
#include "client/cli/make_path.h"
#include "client/cli/names/entry.h"
#include "client/cli/output.h"
#include "src/protocol/path.h"

#include <stdlib.h>
#include <unistd.h>

/* False if the phase must not be carried out. */
static bool begin_phase(sync_run *sync, step_phase phase)
{
    transfer *run = &sync->run;
    if (transfer_drain(run) > 0 && phase == PHASE_DELETE) {
        run->closing_advice = "What SRC does not have was kept, because of these failures.";
        return false;
    }
    progress_restart(&run->bar, phase == PHASE_COPY ? NULL : "Deleting");
    if (phase == PHASE_COPY)
        progress_add(&run->bar.expected, (int64_t)sync->files_to_copy,
                     (int64_t)sync->bytes_to_copy);
    if (phase == PHASE_DELETE)
        progress_add(&run->bar.expected, (int64_t)sync->files_to_delete, 0);
    run->bar.knows_total = phase != PHASE_CLEAR;
    return transfer_active(run);
}

typedef void step_function(void *context, const step *next);

static void each_step(sync_run *sync, steps *plan, step_function *take, void *context)
{
    step_phase phase = PHASES;
    step next;
    while (transfer_active(&sync->run) && !output_failed() && steps_next(plan, &next)) {
        if (next.phase != phase && !begin_phase(sync, next.phase))
            break;
        phase = next.phase;
        take(context, &next);
    }
    steps_check(plan, &sync->run);
    transfer_drain(&sync->run);
}

/* ---- To the cluster -------------------------------------------------------------------------- */

typedef struct {
    sync_run *sync;
    char *removed; /* the latest removal, which took all that it held with it */
} pusher;

typedef struct {
    job job;
    transfer *run;
    uint64_t files;
    char remote[];
} removal;

static void finish_removal(job *work)
{
    removal *self = CONTAINER_OF(work, removal, job);
    if (work->outcome.status == SHOAL_OK)
        transfer_count_removed(self->run, self->files);
    else if (work->outcome.status != SHOAL_NOT_FOUND)
        upload_fail_remotely(self->run, self->remote, &work->outcome);
    free(self);
}

static void remove_remote(pusher *self, const char *remote, const shoal_info *info)
{
    if (self->removed && path_within(bytes_of(remote), bytes_of(self->removed)))
        return;
    free(self->removed);
    self->removed = memory_text(bytes_of(remote));

    bool is_directory = info->type == SHOAL_DIRECTORY;
    removal *work = memory_new(sizeof *work + strlen(remote) + 1);
    work->job.finish = finish_removal;
    work->run = &self->sync->run;
    work->files = is_directory ? info->files : 1;
    stpcpy(work->remote, remote);
    window_add(&work->run->copies, &work->job,
               &(shoal_request){.op = SHOAL_REMOVE,
                                .path = remote,
                                .recursive = is_directory && self->sync->settings->deletes,
                                .to_trash = true});
}

static void push_step(void *context, const step *next)
{
    pusher *self = context;
    sync_run *sync = self->sync;
    const shoal_info *info = &next->info;
    char *remote = remote_join(sync->remote, bytes_of(next->path));
    upload file = {&sync->run, sync->local, next->path, remote, sync->root, next->path};
    shoal_request change = {.op = next->action == STEP_COPY ? SHOAL_MKDIR : SHOAL_SET_ATTRIBUTES,
                            .path = remote,
                            .if_version = *info->version ? info->version : NULL,
                            .attributes = info->attributes,
                            .attribute_count = info->attribute_count,
                            .mtime_ns = &info->mtime_ns};
    if (next->action == STEP_REMOVE)
        remove_remote(self, remote, info);
    else if (next->action == STEP_COPY && info->type != SHOAL_DIRECTORY)
        upload_by_path(&file, info->type == SHOAL_LINK);
    else if (next->action == STEP_COPY || next->action == STEP_RETOUCH)
        upload_request(&sync->run, &change, NULL);
    free(remote);
}

void apply_to_cluster(sync_run *sync, steps *plan)
{
    pusher self = {sync};
    each_step(sync, plan, push_step, &self);
    free(self.removed);
}

/* ---- To this machine ------------------------------------------------------------------------- */

typedef struct {
    sync_run *sync;
    tree into;
    mode_t mask;
    bool owns_root;
} puller;

static void pull_step(void *context, const step *next)
{
    puller *self = context;
    const shoal_info *info = &next->info;
    if (!*next->path && !self->owns_root)
        return;
    if (next->action == STEP_REMOVE) {
        tree_remove(&self->into, next->path, info->type == SHOAL_DIRECTORY);
    } else if (next->action == STEP_SET_ASIDE) {
        tree_rename(&self->into, next->path, info->target);
    } else if (next->phase != PHASE_COPY) { /* removals do not wait in a window */
        tree_add_directory(&self->into, next->path,
                           (directory_metadata){metadata_mode(info, S_IRWXU), info->mtime_ns});
    } else if (next->action == STEP_RETOUCH && info->type != SHOAL_DIRECTORY) {
        download_metadata(&self->into, next->path, info);
    } else {
        char *remote = remote_join(self->sync->remote, bytes_of(next->path));
        download_entry(&self->into, next->path, remote, info, self->mask);
        free(remote);
    }
}

/* The top is private until the plan gives it its mode. */
static shoal_status make_root(const char *local, shoal_error *error)
{
    bytes name = operand_name(local);
    char *parent = memory_text(bytes_at(local, (size_t)((const char *)name.data - local)));
    shoal_status status = make_path(parent, ACCESSPERMS, error);
    free(parent);
    return status == SHOAL_OK ? make_path(local, S_IRWXU, error) : status;
}

void apply_locally(sync_run *sync, steps *plan)
{
    puller self = {sync};
    shoal_error error;
    if ((sync->root < 0 && make_root(sync->local, &error) != SHOAL_OK) ||
        tree_open(&self.into, &sync->run, sync->local, &error) != SHOAL_OK) {
        transfer_fail(&sync->run, &error);
        return;
    }
    struct stat root;
    self.owns_root = sync->root < 0 || (fstat(sync->root, &root) == 0 && root.st_uid == geteuid());
    self.mask = umask(0);
    each_step(sync, plan, pull_step, &self);
    tree_close(&self.into);
    umask(self.mask);
}

/* ---- Dry runs -------------------------------------------------------------------------------- */

typedef struct {
    bool is_json;
    output_list changes;
} printer;

static void print_step(void *context, const step *next)
{
    static const char *const verbs[STEP_FOUND] = {
        [STEP_REMOVE] = "delete", [STEP_COPY] = "copy", [STEP_RETOUCH] = "touch"};
    printer *self = context;
    const char *verb = verbs[next->action];
    bytes path = bytes_of(*next->path ? next->path : ".");
    if (verb && self->is_json) {
        json_t *change =
            json_pack("{ss ss}", "action", verb, "type", entry_type_name(next->info.type));
        json_set_text(change, "path", path);
        output_list_add(&self->changes, change);
    } else if (verb) {
        printf("%-6s ", verb);
        output_name(path);
        puts(next->info.type == SHOAL_DIRECTORY ? "/" : "");
    }
}

void apply_dry_run(sync_run *sync, steps *plan)
{
    printer self = {.is_json = sync->run.call->json};
    progress_stop(&sync->run.bar);
    sync->run.prints_tally = false;
    each_step(sync, plan, print_step, &self);
    if (self.is_json) {
        output_list_end(&self.changes);
        putchar('\n');
    }
}

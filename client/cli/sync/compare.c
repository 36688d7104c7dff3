#include "client/cli/sync/compare.h"

#include "client/cli/copy/metadata.h"
#include "client/cli/copy/remote_tree.h"
#include "client/cli/sync/local_tree.h"
#include "client/cli/sync/planner.h"

#include <unistd.h>

typedef struct {
    sync_run *sync;
    planner *planning;
    steps local;
    bool has_next;
    step next; /* of `local` */
    buffer next_key;
    buffer remote_key;
} comparison;

static void pair(comparison *self, const step *local, const step *remote)
{
    if (self->sync->is_upload)
        planner_add(self->planning, local, remote);
    else
        planner_add(self->planning, remote, local);
    progress_add(&self->sync->run.bar.done, 1, 0);
}

static void take_local(comparison *self)
{
    self->has_next = transfer_active(&self->sync->run) && steps_next(&self->local, &self->next);
    if (self->has_next)
        step_key(&self->next, &self->next_key);
}

static void visit_remote(void *context, const char *remote, const char *below,
                         const shoal_info *info)
{
    (void)remote;
    comparison *self = context;
    step found = {STEP_FOUND, below, *info};
    step_key(&found, &self->remote_key);
    int order = 1;
    while (self->has_next && (order = bytes_compare(buffer_bytes(&self->next_key),
                                                    buffer_bytes(&self->remote_key))) < 0) {
        pair(self, &self->next, NULL);
        take_local(self);
    }
    pair(self, order == 0 ? &self->next : NULL, &found);
    if (order == 0)
        take_local(self);
}

/* A target that exists keeps its own mode, so that syncing into it never opens it up to others. */
static void pair_tops(comparison *self, const shoal_info *remote_top)
{
    const sync_run *sync = self->sync;
    struct stat found;
    stored_metadata room;
    step local = {STEP_FOUND, ""};
    step remote = {STEP_FOUND, ""};
    bool has_local = sync->root >= 0 && fstat(sync->root, &found) == 0;
    if (has_local)
        local.info = metadata_describe(&found, "", &room);
    if (remote_top)
        remote.info = *remote_top;
    if (has_local && remote_top) {
        shoal_info *source = sync->is_upload ? &local.info : &remote.info;
        source->attribute_count = 0;
        if (sync->is_upload ? strcmp(sync->remote, "/") == 0 : found.st_uid != geteuid())
            source->mtime_ns = (sync->is_upload ? remote : local).info.mtime_ns; /* not ours */
    }
    pair(self, has_local ? &local : NULL, remote_top ? &remote : NULL);
}

bool compare_trees(sync_run *sync, const shoal_info *remote_top, steps *plan)
{
    transfer *run = &sync->run;
    comparison self = {.sync = sync};
    steps_init(&self.local);
    progress_restart(&run->bar, "Listing");
    bool saw_source = local_tree_list(sync, &self.local) || !sync->is_upload;
    if (!saw_source && sync->settings->deletes)
        run->closing_advice = "Nothing was deleted, because part of the source could not be read.";

    progress_restart(&run->bar, "Comparing");
    self.planning = planner_new(sync, saw_source, plan);
    pair_tops(&self, remote_top);
    take_local(&self);
    bool saw_remote = !remote_top || remote_tree_walk(run, sync->remote, visit_remote, &self);
    for (; saw_remote && self.has_next; take_local(&self))
        pair(&self, &self.next, NULL);
    planner_finish(&self.planning);

    bool is_sound = steps_check(&self.local, run) && steps_check(plan, run) && saw_remote;
    steps_free(&self.local);
    buffer_free(&self.next_key);
    buffer_free(&self.remote_key);
    return is_sound && transfer_active(run);
}

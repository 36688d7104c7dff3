/* The thread that gives the writer a step of reclaiming whenever one is due. */
#include "nodes/namenode/names/names_private.h"

#include "nodes/namenode/names/reclaim.h"
#include "src/base/clock.h"
#include "src/base/ticker.h"

#include <stdlib.h>

enum {
    CHECK_MS_MIN = 20,
    CHECK_MS_MAX = 500,
    RETRY_MS = 5000,
};

struct reclaimer {
    names *owner;
    uint64_t chores_seen; /* the writer's */
    ticker thread;
};

static shoal_status apply_step(void *context, batch *changes, shoal_error *error)
{
    reclaimer *self = context;
    editor *edit = &self->owner->edit;
    editor_begin(edit, changes, clock_wall_ns());
    reclaim_keep_up(edit, cluster_space_is_short(self->owner->options.cluster), &self->chores_seen);
    return view_failure(edit->state) ? error_copy(error, view_failure(edit->state)) : SHOAL_OK;
}

static bool is_due(const names_options *options)
{
    if (cluster_may_serve(options->cluster, NULL) != SHOAL_OK)
        return false;
    view *state = store_view(options->store);
    bool due = reclaim_is_due(state, options->settings, (uint64_t)clock_wall_ms(),
                              cluster_space_is_short(options->cluster));
    view_release(&state);
    return due;
}

static int64_t take_step(void *context)
{
    reclaimer *self = context;
    const names_options *options = &self->owner->options;
    const names_settings *settings = options->settings;
    uint64_t shortest_ms = MIN(settings->reclaim_after_ms, settings->upload_expiry_ms);
    if (!is_due(options))
        return (int64_t)MAX(CHECK_MS_MIN, MIN(shortest_ms / 2, CHECK_MS_MAX)) * US_PER_MS;
    /* The writer logs a failure. A step that fails takes others' changes with it. */
    bool done = writer_run(options->writer, apply_step, self, NULL) == SHOAL_OK;
    return done ? 0 : RETRY_MS * US_PER_MS;
}

shoal_status reclaimer_start(names *owner, reclaimer **out, shoal_error *error)
{
    reclaimer *self = memory_new(sizeof *self);
    self->owner = owner;
    shoal_status status = ticker_start(&self->thread, "reclaimer", take_step, self, error);
    if (status == SHOAL_OK)
        *out = self;
    else
        free(self);
    return status;
}

void reclaimer_stop(reclaimer **self)
{
    if (!*self)
        return;
    ticker_stop(&(*self)->thread);
    free(*self);
    *self = NULL;
}

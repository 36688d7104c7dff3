/* The thread that gives the writer a step of reclaiming whenever one is due. */
#include "nodes/namenode/names/names_private.h"

#include "nodes/namenode/names/reclaim.h"
#include "src/base/clock.h"
#include "src/base/thread.h"

#include <stdlib.h>

enum {
    CHECK_MS_MIN = 20,
    CHECK_MS_MAX = 500,
    RETRY_MS = 5000,
};

struct reclaimer {
    names *owner;
    uint64_t chores_seen; /* the writer's */
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool stopping;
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
    bool due = reclaim_is_due(state, options->settings, (uint64_t)clock_wall_ns() / NS_PER_MS,
                              cluster_space_is_short(options->cluster));
    view_release(&state);
    return due;
}

/* False if it is time to stop. */
static bool pause_for(reclaimer *self, uint64_t pause_ms)
{
    int64_t until_us = clock_now_us() + (int64_t)pause_ms * US_PER_MS;
    pthread_mutex_lock(&self->lock);
    while (pause_ms && !self->stopping && thread_wait_until(&self->wake, &self->lock, until_us))
        continue;
    bool stopping = self->stopping;
    pthread_mutex_unlock(&self->lock);
    return !stopping;
}

static void *run_reclaimer(void *context)
{
    reclaimer *self = context;
    const names_options *options = &self->owner->options;
    const names_settings *settings = options->settings;
    uint64_t shortest_ms = MIN(settings->reclaim_after_ms, settings->upload_expiry_ms);
    uint64_t check_ms = MAX(CHECK_MS_MIN, MIN(shortest_ms / 2, CHECK_MS_MAX));
    for (uint64_t pause_ms = check_ms; pause_for(self, pause_ms);) {
        if (!is_due(options))
            pause_ms = check_ms;
        else if (writer_run(options->writer, apply_step, self, NULL) == SHOAL_OK)
            pause_ms = 0;
        else /* the writer has logged it. A step that fails takes others' changes with it */
            pause_ms = RETRY_MS;
    }
    return NULL;
}

shoal_status reclaimer_start(names *owner, reclaimer **out, shoal_error *error)
{
    reclaimer *self = memory_new(sizeof *self);
    *self = (reclaimer){
        .owner = owner, .lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    shoal_status status = thread_start(&self->thread, "reclaimer", run_reclaimer, self, error);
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
    pthread_mutex_lock(&(*self)->lock);
    (*self)->stopping = true;
    pthread_cond_signal(&(*self)->wake);
    pthread_mutex_unlock(&(*self)->lock);
    pthread_join((*self)->thread, NULL);
    free(*self);
    *self = NULL;
}

#include "client/cli/copy/window.h"

void window_init(window *self, shoal *client)
{
    *self = (window){.client = client};
    STAILQ_INIT(&self->jobs);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
}

void window_free(window *self)
{
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
}

static void completed(void *context, const shoal_result *result)
{
    job *work = context;
    if (result->status != SHOAL_OK)
        error_format(&work->outcome, result->status, "%s", result->message);
    else if (work->inspect)
        work->inspect(work, result);

    window *self = work->owner;
    pthread_mutex_lock(&self->lock);
    work->done = true;
    if (self->awaited == work)
        pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

static void finish_oldest(window *self)
{
    job *oldest = STAILQ_FIRST(&self->jobs);
    pthread_mutex_lock(&self->lock);
    self->awaited = oldest;
    while (!oldest->done)
        pthread_cond_wait(&self->changed, &self->lock);
    self->awaited = NULL;
    pthread_mutex_unlock(&self->lock);

    STAILQ_REMOVE_HEAD(&self->jobs, link);
    self->count--;
    self->size_bytes -= oldest->size_bytes;
    oldest->finish(oldest);
}

/* False if the request was refused, and so will never complete. */
static bool submit(window *self, job *work, shoal_request request)
{
    if (self->cancelled) {
        error_format(&work->outcome, SHOAL_CANCELLED, "cancelled");
        return false;
    }
    request.callback = completed;
    request.context = work;
    shoal_error error;
    shoal_status status;
    while ((status = shoal_submit(self->client, &request, &work->id, &error)) == SHOAL_BUSY)
        shoal_wait_for_room(self->client, work->size_bytes, UINT32_MAX, NULL);
    if (status != SHOAL_OK)
        work->outcome = error;
    return status == SHOAL_OK;
}

void window_add(window *self, job *work, const shoal_request *request)
{
    /* Making much room at once lets the requests that refill it travel in full batches. */
    if (self->count == WINDOW_JOBS) {
        while (self->count > WINDOW_JOBS * 3 / 4)
            finish_oldest(self);
    }
    while (self->count > 0 && self->size_bytes + work->size_bytes > WINDOW_BYTES)
        finish_oldest(self);

    work->owner = self;
    STAILQ_INSERT_TAIL(&self->jobs, work, link);
    self->count++;
    self->size_bytes += work->size_bytes;
    if (!request || !submit(self, work, *request))
        work->done = true;
}

void window_cancel(window *self)
{
    self->cancelled = true;
    job *each;
    STAILQ_FOREACH (each, &self->jobs, link) {
        if (each->id)
            shoal_cancel(self->client, each->id);
    }
}

void window_drain(window *self)
{
    while (self->count > 0)
        finish_oldest(self);
}

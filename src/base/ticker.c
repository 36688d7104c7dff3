#include "src/base/ticker.h"

#include "src/base/clock.h"
#include "src/base/thread.h"

static void *run_steps(void *context)
{
    ticker *self = context;
    while (!self->stopping) {
        int64_t pause_us = self->step(self->context);
        int64_t until_us = clock_now_us() + pause_us;
        pthread_mutex_lock(&self->lock);
        while (pause_us && !self->stopping && thread_wait_until(&self->wake, &self->lock, until_us))
            continue;
        pthread_mutex_unlock(&self->lock);
    }
    return NULL;
}

shoal_status ticker_start(ticker *self, const char *name, ticker_step *step, void *context,
                          shoal_error *error)
{
    self->step = step;
    self->context = context;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->wake, NULL);
    shoal_status status = thread_start(&self->thread, name, run_steps, self, error);
    self->started = status == SHOAL_OK;
    return status;
}

void ticker_stop(ticker *self)
{
    if (!self->started)
        return;
    pthread_mutex_lock(&self->lock);
    self->stopping = true;
    pthread_cond_signal(&self->wake);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    self->started = false;
}

bool ticker_goes_on(void *self)
{
    return !((ticker *)self)->stopping;
}

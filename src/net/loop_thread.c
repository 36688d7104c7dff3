#include "src/net/loop_thread.h"

#include "src/base/thread.h"

static void *run(void *argument)
{
    const loop_thread *self = argument;
    if (self->begin)
        self->begin(self->context);
    loop_run(self->events);
    if (self->end)
        self->end(self->context);
    return NULL;
}

shoal_status loop_thread_start(loop_thread *self, const char *name, loop *events,
                               shoal_error *error)
{
    self->events = events;
    shoal_status status = thread_start(&self->thread, name, run, self, error);
    self->started = status == SHOAL_OK;
    return status;
}

void loop_thread_stop(loop_thread *self)
{
    if (self->started)
        loop_stop(self->events);
    loop_thread_join(self);
}

void loop_thread_join(loop_thread *self)
{
    if (self->started)
        pthread_join(self->thread, NULL);
    self->started = false;
}

void loop_drain(loop *events)
{
    loop_stop(events);
    loop_run(events);
}

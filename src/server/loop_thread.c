#include "src/server/loop_thread.h"

static void *run(void *events)
{
    loop_run(events);
    return NULL;
}

shoal_status loop_thread_start(const char *name, loop **events, pthread_t *thread,
                               shoal_error *error)
{
    shoal_status status = loop_new(events, error);
    if (status == SHOAL_OK)
        status = thread_start(thread, name, run, *events, error);
    if (status != SHOAL_OK)
        loop_destroy(events);
    return status;
}

void loop_thread_stop(loop *events, pthread_t thread)
{
    loop_stop(events);
    pthread_join(thread, NULL);
}

void loop_drain(loop *events)
{
    loop_stop(events);
    loop_run(events);
}

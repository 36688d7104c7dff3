#include "client/lib/caller.h"

#include "client/lib/client.h"

/* These describe the process and the thread, so no client can hold them. The first changes only in
 * a new child, which has one thread. */
static unsigned forks;
static _Thread_local unsigned callback_depth;

static void count_fork(void)
{
    forks++;
    callback_depth = 0;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

unsigned caller_process(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    return forks;
}

shoal_status caller_may_use(const shoal *client, shoal_error *error)
{
    if (!client)
        return error_set(error, SHOAL_INVALID, "the client is NULL");
    if (client->process != forks)
        return error_set(error, SHOAL_INVALID,
                         "this client was inherited through fork(): open a new one");
    return SHOAL_OK;
}

shoal_status caller_may_wait(const shoal *client, shoal_error *error)
{
    if (callback_depth > 0)
        return error_set(error, SHOAL_INVALID,
                         "a callback cannot make a call that waits: use shoal_submit()");
    return caller_may_use(client, error);
}

void caller_enter_callback(void)
{
    callback_depth++;
}

void caller_leave_callback(void)
{
    if (callback_depth > 0)
        callback_depth--;
}

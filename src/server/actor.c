#include "src/server/actor.h"

#include "src/base/memory.h"

#include <czmq.h>

struct actor {
    zactor_t *thread;
    const char *name;
    void (*body)(void *);
    void *argument;
};

static void run(zsock_t *pipe, void *argument)
{
    actor *self = argument;
    pthread_setname_np(pthread_self(), self->name);
    zsock_signal(pipe, 0);
    self->body(self->argument);
    /* zactor_destroy() waits for the thread only if the thread is still there to take its "$TERM".
     */
    char *farewell = zstr_recv(pipe);
    zstr_free(&farewell);
}

actor *actor_start(const char *name, void (*body)(void *), void *argument)
{
    zsys_handler_set(NULL); /* or czmq would take over SIGINT and SIGTERM */
    actor *self = memory_new(sizeof *self);
    *self = (actor){.name = name, .body = body, .argument = argument};
    self->thread = memory_require(zactor_new(run, self));
    return self;
}

void actor_join(actor **self)
{
    if (!*self)
        return;
    zactor_destroy(&(*self)->thread);
    free(*self);
    *self = NULL;
}

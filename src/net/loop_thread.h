/* A thread that runs an event loop. */
#pragma once

#include "src/net/loop.h"

#include <pthread.h>

/* Lives inside its owner. Zero is one that has not started. */
typedef struct {
    /* Optional: called on the thread, before the loop runs and after it has stopped. */
    void (*begin)(void *context);
    void (*end)(void *context);
    void *context;

    bool started; /* and not joined yet */

    /* Private. */
    loop *events;
    pthread_t thread;
} loop_thread;

shoal_status loop_thread_start(loop_thread *self, const char *name, loop *events,
                               shoal_error *error);

/* Ends the thread, if it is running. The loop then belongs to the caller, and others may still post
 * to it. */
void loop_thread_stop(loop_thread *self);

/* The same for a loop that is stopped some other way. */
void loop_thread_join(loop_thread *self);

/* Runs, on this thread, what has been posted since. */
void loop_drain(loop *events);

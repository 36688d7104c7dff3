/* An event loop with a thread of its own. */
#pragma once

#include "src/base/thread.h"
#include "src/net/loop.h"

shoal_status loop_thread_start(const char *name, loop **events, pthread_t *thread,
                               shoal_error *error);

/* Ends the thread. The loop then belongs to the caller, and others may still post to it. */
void loop_thread_stop(loop *events, pthread_t thread);

/* Runs, on this thread, what has been posted since. */
void loop_drain(loop *events);

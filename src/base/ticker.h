/* A thread that takes one step after another, with a pause after each. */
#pragma once

#include "src/base/error.h"

#include <pthread.h>
#include <stdatomic.h>

/* Gives the microseconds to pause before the next step. */
typedef int64_t ticker_step(void *context);

/* Lives inside its owner. Zero is one that has not started. */
typedef struct {
    atomic_bool stopping; /* for a long step to look at */

    /* Private. */
    ticker_step *step;
    void *context;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool started;
} ticker;

shoal_status ticker_start(ticker *self, const char *name, ticker_step *step, void *context,
                          shoal_error *error);

/* Waits for the step in progress. Accepts one that is not running. */
void ticker_stop(ticker *self);

/* Whether that ticker has not been told to stop. */
bool ticker_goes_on(void *self);

/* Finds how much a copy has to do, for its progress bar. With no bar, these do nothing. */
#pragma once

#include "client/cli/copy/transfer.h"

/* Local trees take time to count, so a thread counts them while the copy gets under way. */
typedef struct {
    transfer *run;
    pthread_t thread;
    bool is_running;
    atomic_bool is_unwanted;
} precount;

/* Both count every operand but the last. */
void precount_local_start(precount *self, transfer *run);
void precount_local_stop(precount *self);
void precount_remote(transfer *run);

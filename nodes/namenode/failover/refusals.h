/* What a NameNode answers in place of serving. Any thread may use it. */
#pragma once

#include "src/net/address.h"
#include "src/server/service.h"

#include <pthread.h>

/* Lives inside its owner. */
typedef struct {
    /* For service_handle(): STATUS_STANDBY to all but `ping`, `stats` and `leader`. */
    route_table everything[2];
    /* To put before the real routes: refuses clients' changes, for a journal that is full. */
    route_table changes;

    /* Private. */
    buffer routes[2];
    pthread_mutex_t lock;
    char leader[ADDRESS_MAX + 1];
    shoal_error problem;
} refusals;

void refusals_init(refusals *self);
void refusals_free(refusals *self);

/* Who leads, or else "", and what keeps this NameNode from leading, or else NULL. */
void refusals_explain(refusals *self, const char *leader, const shoal_error *problem);

/* Why clients' changes are refused while the journal is full. */
extern const char JOURNAL_IS_FULL[];

/*
 * Group commit. Each folder has one thread, which takes all the chunks that are waiting, gives each
 * volume one write and one sync, and only then lets any of them be acknowledged.
 */
#pragma once

#include "nodes/datanode/node.h"

/* Lives inside its owner. */
typedef struct append {
    holding *held; /* which has a quota */
    lease terms;
    record chunk;
    shoal_error *failure; /* NULL until it fails; the owner frees it */
    STAILQ_ENTRY(append) link;
    bool repeated; /* private: its slot was taken */
} append;

typedef STAILQ_HEAD(append_list, append) append_list;

/* Appends to replicas in one folder. The task is run once each is synced or has failed. */
typedef struct {
    task task;
    append_list appends;
} append_set;

work_pool *appender_new(datanode *node);

static inline void appender_submit(folder *home, append_set *set, task_function *done)
{
    work_pool_push(home->appender, &set->task, done);
}

/* Stores a copy of `error` in `*failure`, unless one is there. */
void appender_set_failure(shoal_error **failure, const shoal_error *error);

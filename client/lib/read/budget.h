/*
 * Bounds the memory of gets, whose sizes are not known when they are accepted. A get takes its
 * share before it reads, in order of arrival, and gives it back after its callback.
 */
#pragma once

#include "client/lib/job.h"

/* Lives inside a job, and starts as zero. */
typedef struct budget_claim budget_claim;
struct budget_claim {
    job *owner;
    size_t size;
    void (*granted)(budget_claim *self);

    bool waiting;
    TAILQ_ENTRY(budget_claim) link;
};

typedef struct {
    size_t limit;
    atomic_size_t used;
    atomic_bool contended; /* a claim may be waiting */
    atomic_bool wake_posted;
    task wake;
    TAILQ_HEAD(, budget_claim) waiting;
} read_budget;

void read_budget_init(read_budget *self, size_t limit);

/* From the client's thread. `granted` may be called before this returns. */
void read_budget_take(budget_claim *claim);
void read_budget_cancel(budget_claim *claim); /* waiting or not */

/* From any thread, before the job is counted as finished. */
void read_budget_give_back(job *owner);

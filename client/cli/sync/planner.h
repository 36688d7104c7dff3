/* Decides what to do about each name, given the two trees side by side in listing order. */
#pragma once

#include "client/cli/sync/steps.h"
#include "client/cli/sync/sync.h"

typedef struct planner planner;

/* Without `may_remove` the plan removes nothing, not even what is in the way of a copy. */
planner *planner_new(sync_run *sync, bool may_remove, steps *plan);

/* One of the two may be NULL. A directory never pairs with anything but a directory, since they
 * sort apart. The first pair is the tops of the trees. */
void planner_add(planner *self, const step *source, const step *target);

/* Completes the plan, frees the planner and clears the pointer. */
void planner_finish(planner **self);

/* A queue and the threads that serve it. Any thread may push; a thread is woken only if it sleeps.
 */
#pragma once

#include "src/base/error.h"
#include "src/base/task.h"

typedef struct work_pool work_pool;

/* `threads` that each take one task at a time and call its `run`. */
work_pool *work_pool_new(const char *name, size_t threads);

/* One thread that takes all that is waiting at once, for group commit. `run_batch` empties the
 * list. */
typedef void work_batch_function(void *context, task_list *batch);
work_pool *work_pool_new_batching(const char *name, work_batch_function *run_batch, void *context);

/* The queue holds only pointers: what bounds it is the budget that its requests are charged to. */
void work_pool_push(work_pool *self, task *work, task_function *run);

/* Finishes what is queued and ends the threads. Later pushes run on the thread that pushes. */
void work_pool_stop(work_pool *self);

/* Stops, frees the pool and clears the pointer. Accepts a pointer to NULL. */
void work_pool_destroy(work_pool **self);

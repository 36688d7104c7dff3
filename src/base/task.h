/* Work handed from one thread to another by pointer. A task lives inside whatever it is about. */
#pragma once

#include <sys/queue.h>

typedef struct task task;
typedef void task_function(task *self);

struct task {
    STAILQ_ENTRY(task) link;
    task_function *run;
};

typedef STAILQ_HEAD(task_list, task) task_list;

/* Removes and returns the first task, or NULL. */
static inline task *task_list_pop(task_list *self)
{
    task *first = STAILQ_FIRST(self);
    if (first)
        STAILQ_REMOVE_HEAD(self, link);
    return first;
}

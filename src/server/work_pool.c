#include "src/server/work_pool.h"

#include "src/base/memory.h"
#include "src/server/actor.h"

#include <pthread.h>
#include <stdlib.h>

struct work_pool {
    work_batch_function *run_batch; /* NULL: each task runs by itself */
    void *context;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t wake;
    task_list queue;
    size_t sleepers;
    size_t serving; /* threads that will look at the queue again */
    bool stopping;

    size_t thread_count;
    actor *threads[];
};

/* With the lock held, which it lets go of meanwhile. */
static void run_next(work_pool *self)
{
    task_list taken = STAILQ_HEAD_INITIALIZER(taken);
    task *work = NULL;
    if (self->run_batch)
        STAILQ_CONCAT(&taken, &self->queue);
    else
        work = task_list_pop(&self->queue);
    pthread_mutex_unlock(&self->lock);
    if (work)
        work->run(work);
    else if (self->run_batch)
        self->run_batch(self->context, &taken);
    pthread_mutex_lock(&self->lock);
}

/* With the lock held, by a thread that is counted in `serving`. */
static void serve_until_stopped(work_pool *self)
{
    while (!self->stopping || !STAILQ_EMPTY(&self->queue)) {
        if (STAILQ_EMPTY(&self->queue)) {
            self->sleepers++;
            pthread_cond_wait(&self->wake, &self->lock);
            self->sleepers--;
        } else {
            run_next(self);
        }
    }
    self->serving--;
}

static void serve(void *argument)
{
    work_pool *self = argument;
    pthread_mutex_lock(&self->lock);
    serve_until_stopped(self);
    pthread_mutex_unlock(&self->lock);
}

static work_pool *start(const char *name, size_t threads, work_batch_function *run_batch,
                        void *context)
{
    work_pool *self = memory_new(sizeof *self + threads * sizeof *self->threads);
    self->run_batch = run_batch;
    self->context = context;
    self->thread_count = self->serving = threads;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->wake, NULL);
    STAILQ_INIT(&self->queue);
    for (size_t i = 0; i < threads; i++)
        self->threads[i] = actor_start(name, serve, self);
    return self;
}

work_pool *work_pool_new(const char *name, size_t threads)
{
    return start(name, threads, NULL, NULL);
}

work_pool *work_pool_new_batching(const char *name, work_batch_function *run_batch, void *context)
{
    return start(name, 1, run_batch, context);
}

void work_pool_push(work_pool *self, task *work, task_function *run)
{
    work->run = run;
    pthread_mutex_lock(&self->lock);
    STAILQ_INSERT_TAIL(&self->queue, work, link);
    if (self->serving == 0) {
        self->serving++;
        serve_until_stopped(self);
    }
    bool wake = self->sleepers > 0;
    pthread_mutex_unlock(&self->lock);
    if (wake)
        pthread_cond_signal(&self->wake);
}

void work_pool_stop(work_pool *self)
{
    pthread_mutex_lock(&self->lock);
    self->stopping = true;
    pthread_cond_broadcast(&self->wake);
    pthread_mutex_unlock(&self->lock);
    for (size_t i = 0; i < self->thread_count; i++)
        actor_join(&self->threads[i]);
}

void work_pool_destroy(work_pool **self)
{
    if (!*self)
        return;
    work_pool_stop(*self);
    pthread_cond_destroy(&(*self)->wake);
    pthread_mutex_destroy(&(*self)->lock);
    free(*self);
    *self = NULL;
}

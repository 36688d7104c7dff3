#include "nodes/namenode/writer.h"

#include "src/base/clock.h"
#include "src/base/log.h"
#include "src/server/work_pool.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#define FAILURE_NEWS_US (10 * US_PER_S)

struct writer {
    store *state;
    work_pool *thread;
    live_set_observer *observer;
    void *observer_context;

    pthread_mutex_t lock; /* for other threads to read these */
    bool failing;
    int64_t failed_us;
    shoal_error failure;
};

static writer_job *job_of(task *work)
{
    return CONTAINER_OF(work, writer_job, task);
}

/* Moves jobs from `waiting` to `applied` until the batch is full or one of them fails. */
static shoal_status fill_batch(batch *changes, task_list *waiting, task_list *applied,
                               shoal_error *error)
{
    while (!STAILQ_EMPTY(waiting) && !batch_is_full(changes)) {
        writer_job *job = job_of(task_list_pop(waiting));
        STAILQ_INSERT_TAIL(applied, &job->task, link);
        job->unfinished = false;
        shoal_status status = job->apply(job, changes, error);
        arena_clear(view_memory(batch_view(changes)));
        if (status != SHOAL_OK || job->unfinished)
            return status;
    }
    return SHOAL_OK;
}

/* A lasting fault is logged once. */
static void note_outcome(writer *self, const shoal_error *failure)
{
    if (failure && !self->failing)
        log_error("%s", failure->message);
    if (!failure && self->failing)
        log_info("changes are being recorded again");
    pthread_mutex_lock(&self->lock);
    self->failing = failure != NULL;
    if (failure) {
        self->failed_us = clock_now_us();
        self->failure = *failure;
    }
    pthread_mutex_unlock(&self->lock);
}

bool writer_is_failing(writer *self, shoal_error *failure)
{
    pthread_mutex_lock(&self->lock);
    bool failing = self->failing && clock_now_us() - self->failed_us < FAILURE_NEWS_US;
    if (failing)
        error_copy(failure, &self->failure);
    pthread_mutex_unlock(&self->lock);
    return failing;
}

static void run_batch(writer *self, task_list *waiting)
{
    task_list applied = STAILQ_HEAD_INITIALIZER(applied);
    shoal_error error;
    uint64_t previous = store_batch_number(self->state);
    batch *changes = batch_new(self->state);
    shoal_status status = fill_batch(changes, waiting, &applied, &error);
    if (status == SHOAL_OK)
        status = store_commit(self->state, changes, &error);
    if (status == SHOAL_OK && self->observer)
        live_set_report(changes, self->observer, self->observer_context);

    const shoal_error *failure = status == SHOAL_OK ? NULL : &error;
    if (failure || store_batch_number(self->state) != previous)
        note_outcome(self, failure);
    for (task *work; (work = task_list_pop(&applied));) {
        writer_job *job = job_of(work);
        if (job->unfinished && !failure)
            STAILQ_INSERT_HEAD(waiting, work, link);
        job->done(job, failure);
    }
    batch_destroy(&changes);
}

static void run_jobs(void *context, task_list *waiting)
{
    while (!STAILQ_EMPTY(waiting))
        run_batch(context, waiting);
}

writer *writer_new(store *state)
{
    writer *self = memory_new(sizeof *self);
    self->state = state;
    pthread_mutex_init(&self->lock, NULL);
    self->thread = work_pool_new_batching("writer", run_jobs, self);
    return self;
}

void writer_observe(writer *self, live_set_observer *observer, void *context)
{
    self->observer = observer;
    self->observer_context = context;
}

void writer_destroy(writer **self)
{
    if (!*self)
        return;
    work_pool_destroy(&(*self)->thread);
    free(*self);
    *self = NULL;
}

void writer_submit(writer *self, writer_job *job)
{
    work_pool_push(self->thread, &job->task, NULL);
}

uint64_t writer_batch_number(const writer *self)
{
    return store_batch_number(self->state);
}

typedef struct {
    writer_job job;
    writer_function *apply;
    void *context;
    shoal_status status;
    shoal_error *error;
    sem_t ended;
} awaited_job;

static shoal_status apply_awaited(writer_job *job, batch *changes, shoal_error *error)
{
    awaited_job *self = CONTAINER_OF(job, awaited_job, job);
    return self->apply(self->context, changes, error);
}

static void end_awaited(writer_job *job, const shoal_error *failure)
{
    awaited_job *self = CONTAINER_OF(job, awaited_job, job);
    self->status = failure ? error_copy(self->error, failure) : SHOAL_OK;
    sem_post(&self->ended);
}

shoal_status writer_run(writer *self, writer_function *apply, void *context, shoal_error *error)
{
    awaited_job awaited = {.job = {.apply = apply_awaited, .done = end_awaited},
                           .apply = apply,
                           .context = context,
                           .error = error};
    sem_init(&awaited.ended, 0, 0);
    writer_submit(self, &awaited.job);
    while (sem_wait(&awaited.ended) != 0)
        continue; /* a signal */
    sem_destroy(&awaited.ended);
    return awaited.status;
}

#include "client/lib/job_queue.h"

#include "client/lib/caller.h"
#include "client/lib/client.h"
#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/base/thread.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { DEFAULT_MAX_REQUESTS = 4096, DEFAULT_MAX_BYTES = 64 << 20 };

#define NO_DEADLINE INT64_MAX

struct job_queue_flush {
    shoal_id last_id;
    size_t remaining;
    LIST_ENTRY(job_queue_flush) link;
};

shoal_status job_queue_init(job_queue *self, const shoal_settings *limits, shoal_error *error)
{
    *self = (job_queue){
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .room_freed = PTHREAD_COND_INITIALIZER,
        .settled = PTHREAD_COND_INITIALIZER,
        .max_requests = limits->max_requests ? limits->max_requests : DEFAULT_MAX_REQUESTS,
        .max_bytes = limits->max_bytes ? limits->max_bytes : DEFAULT_MAX_BYTES,
        .descriptor = -1,
    };
    TAILQ_INIT(&self->ready);
    if (!limits->caller_runs_callbacks)
        return SHOAL_OK;
    self->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return self->descriptor < 0 ? error_system(error, errno, "make a descriptor") : SHOAL_OK;
}

void job_queue_free(job_queue *self)
{
    if (self->descriptor >= 0)
        close(self->descriptor);
    pthread_cond_destroy(&self->room_freed);
    pthread_cond_destroy(&self->settled);
    pthread_mutex_destroy(&self->mutex);
}

/* ---- Results. Static functions are called with the mutex held. ------------------------------- */

static void free_room(job_queue *self, const job *finished)
{
    if (finished->role == JOB_STREAM)
        return;
    self->requests--;
    self->bytes -= finished->room_bytes;
    if (self->sleepers > 0)
        pthread_cond_broadcast(&self->room_freed);
}

static void count_finished(job_queue *self, shoal_id id)
{
    bool awaited = --self->unfinished == 0 && self->closing;
    job_queue_flush *flush;
    LIST_FOREACH (flush, &self->flushes, link)
        if (id <= flush->last_id && --flush->remaining == 0)
            awaited = true;
    if (awaited)
        pthread_cond_broadcast(&self->settled);
}

static void note_failure(job_queue *self, const job *failed)
{
    if (self->failures++ > 0)
        return;
    error_format(&self->first_failure, failed->result.status, "%s", failed->result.message);
    short_text path = text_quote(failed->args.name.path);
    if (failed->args.name.path.data && !strstr(failed->result.message, path.text))
        error_prefix(&self->first_failure, "%s", path.text);
}

/* Lets go of the mutex while the callback runs. */
static void report(job_queue *self, job *finished)
{
    shoal_id id = finished->result.id;
    free_room(self, finished);
    if (!finished->callback && finished->result.status != SHOAL_OK)
        note_failure(self, finished);
    pthread_mutex_unlock(&self->mutex);

    if (finished->callback) {
        caller_enter_callback();
        finished->callback(finished->context, &finished->result);
        caller_leave_callback();
    } else {
        shoal_file_close(&finished->result.file);
    }
    read_budget_give_back(finished);
    job_free(finished);

    pthread_mutex_lock(&self->mutex);
    count_finished(self, id);
}

static void queue_for_caller(job_queue *self, job *finished)
{
    TAILQ_INSERT_TAIL(&self->ready, finished, link);
    if (self->ready_count++ > 0)
        return;
    eventfd_write(self->descriptor, 1);
    pthread_cond_broadcast(&self->room_freed);
    pthread_cond_broadcast(&self->settled);
}

/* Leaves what becomes ready meanwhile, so that a busy client cannot keep the caller's loop. */
static size_t run_ready(job_queue *self)
{
    size_t count = 0;
    for (size_t limit = self->ready_count; count < limit && self->ready_count > 0; count++) {
        job *next = TAILQ_FIRST(&self->ready);
        TAILQ_REMOVE(&self->ready, next, link);
        eventfd_t unused;
        if (--self->ready_count == 0)
            eventfd_read(self->descriptor, &unused);
        report(self, next);
    }
    return count;
}

void job_queue_deliver(job_queue *self, job *finished)
{
    bool awaited = finished->role != JOB_CALLBACK;
    pthread_mutex_lock(&self->mutex);
    if (awaited) {
        free_room(self, finished);
        count_finished(self, finished->result.id);
    } else if (finished->callback && self->descriptor >= 0) {
        queue_for_caller(self, finished);
    } else {
        report(self, finished);
    }
    pthread_mutex_unlock(&self->mutex);
    if (awaited)
        sem_post(&finished->done);
}

int shoal_descriptor(shoal *client)
{
    return caller_may_use(client, NULL) == SHOAL_OK ? client->queue.descriptor : -1;
}

size_t shoal_run_callbacks(shoal *client)
{
    if (caller_may_use(client, NULL) != SHOAL_OK)
        return 0;
    pthread_mutex_lock(&client->queue.mutex);
    size_t count = run_ready(&client->queue);
    pthread_mutex_unlock(&client->queue.mutex);
    return count;
}

/* ---- Waiting --------------------------------------------------------------------------------- */

/* Sleeps once. False if the deadline has passed. Waiting callbacks are run instead, since this may
 * be the only thread that would run them. */
static bool wait_once(job_queue *self, pthread_cond_t *condition, int64_t deadline_us)
{
    self->sleepers++;
    if (self->ready_count > 0)
        run_ready(self);
    else if (deadline_us == NO_DEADLINE)
        pthread_cond_wait(condition, &self->mutex);
    else
        thread_wait_until(condition, &self->mutex, deadline_us);
    if (--self->sleepers == 0 && self->closing)
        pthread_cond_broadcast(&self->settled);
    return clock_now_us() < deadline_us;
}

static bool has_room(const job_queue *self, size_t size)
{
    bool fits = self->bytes <= self->max_bytes && size <= self->max_bytes - self->bytes;
    return self->requests < self->max_requests && (fits || self->bytes == 0 || size == 0);
}

static shoal_status refuse_closing(shoal_error *error)
{
    return error_set(error, SHOAL_CANCELLED, "the client is closing");
}

static shoal_status refuse_full(const job_queue *self, shoal_status status, shoal_error *error)
{
    return error_set(error, status, "the client is full, with %zu requests and %s in flight",
                     self->requests, text_size(self->bytes).text);
}

/* Room that waiting callbacks hold may need this very thread to free it, so then a blocking job
 * goes ahead without any: there is at most one for each thread. */
static bool may_enter(const job_queue *self, const job *asking)
{
    return asking->role == JOB_STREAM || has_room(self, asking->room_bytes) ||
           (asking->role == JOB_BLOCKING && self->ready_count > 0);
}

static shoal_status admit(job_queue *self, job *asking, shoal_error *error)
{
    if (asking->role == JOB_BLOCKING && !may_enter(self, asking)) {
        int64_t deadline_us = clock_now_us() + asking->args.timeout_ms * US_PER_MS;
        while (!self->closing && !may_enter(self, asking) &&
               wait_once(self, &self->room_freed, deadline_us))
            continue;
        asking->deadline_us = deadline_us;
    }
    if (self->closing)
        return refuse_closing(error);
    if (!may_enter(self, asking))
        return refuse_full(self, asking->role == JOB_BLOCKING ? SHOAL_TIMEOUT : SHOAL_BUSY, error);
    asking->result.id = ++self->last_id;
    self->unfinished++;
    if (asking->role != JOB_STREAM) {
        self->requests++;
        self->bytes += asking->room_bytes;
    }
    return SHOAL_OK;
}

shoal_status job_queue_accept(job_queue *self, job *accepted, shoal_error *error)
{
    pthread_mutex_lock(&self->mutex);
    shoal_status status = admit(self, accepted, error);
    pthread_mutex_unlock(&self->mutex);
    return status;
}

shoal_status shoal_wait_for_room(shoal *client, size_t size, uint32_t wait_ms, shoal_error *error)
{
    shoal_status status = caller_may_wait(client, error);
    if (status != SHOAL_OK)
        return status;
    job_queue *self = &client->queue;
    int64_t deadline_us = clock_now_us() + wait_ms * US_PER_MS;
    pthread_mutex_lock(&self->mutex);
    while (!self->closing && !has_room(self, size) &&
           wait_once(self, &self->room_freed, deadline_us))
        continue;
    if (self->closing)
        status = refuse_closing(error);
    else if (!has_room(self, size))
        status = refuse_full(self, SHOAL_TIMEOUT, error);
    pthread_mutex_unlock(&self->mutex);
    return status;
}

static shoal_status take_failures(job_queue *self, shoal_error *error)
{
    size_t count = self->failures;
    self->failures = 0;
    if (count == 0)
        return SHOAL_OK;
    shoal_status status = error_copy(error, &self->first_failure);
    if (count == 1)
        return error_wrap(error, status, "1 request failed");
    return error_wrap(error, status, "%zu requests failed; the first", count);
}

shoal_status shoal_flush(shoal *client, shoal_error *error)
{
    shoal_status status = caller_may_wait(client, error);
    if (status != SHOAL_OK)
        return status;
    job_queue *self = &client->queue;
    pthread_mutex_lock(&self->mutex);
    job_queue_flush flush = {.last_id = self->last_id, .remaining = self->unfinished};
    LIST_INSERT_HEAD(&self->flushes, &flush, link);
    while (flush.remaining > 0)
        wait_once(self, &self->settled, NO_DEADLINE);
    LIST_REMOVE(&flush, link);
    status = take_failures(self, error);
    pthread_mutex_unlock(&self->mutex);
    return status;
}

void job_queue_close(job_queue *self, uint32_t wait_ms)
{
    int64_t deadline_us = clock_now_us() + wait_ms * US_PER_MS;
    pthread_mutex_lock(&self->mutex);
    self->closing = true;
    pthread_cond_broadcast(&self->room_freed);
    while (self->unfinished > 0 && wait_once(self, &self->settled, deadline_us))
        continue;
    pthread_mutex_unlock(&self->mutex);
}

shoal_status job_queue_drain(job_queue *self, shoal_error *error)
{
    pthread_mutex_lock(&self->mutex);
    while (self->unfinished > 0 || self->sleepers > 0) {
        if (run_ready(self) == 0)
            pthread_cond_wait(&self->settled, &self->mutex);
    }
    shoal_status status = take_failures(self, error);
    pthread_mutex_unlock(&self->mutex);
    return status;
}

#include "src/net/loop.h"

#include "src/base/clock.h"
#include "src/base/memory.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <zmq.h>

enum { EVENTS_PER_TURN = 64, LONGEST_SLEEP_MS = 3600 * 1000 };

struct loop {
    int epoll;
    int bell; /* an eventfd, watched for edges so that it never needs reading */
    atomic_uint ringers;
    int64_t now_us;
    task_list deferred;
    TAILQ_HEAD(, loop_watch) pending;
    size_t pending_count;
    loop_timer **heap; /* earliest first, from index 1 */
    size_t timer_count;
    size_t heap_capacity;

    pthread_mutex_t lock; /* guards what follows */
    task_list posted;
    bool stopping;
    atomic_bool sleeping; /* which the loop clears without it */
};

static shoal_status add_descriptor(loop *self, int descriptor, uint32_t trigger, void *owner,
                                   shoal_error *error)
{
    struct epoll_event event = {EPOLLIN | trigger, {.ptr = owner}};
    if (descriptor < 0 || epoll_ctl(self->epoll, EPOLL_CTL_ADD, descriptor, &event) != 0)
        return error_system(error, errno, "watch a descriptor");
    return SHOAL_OK;
}

shoal_status loop_new(loop **out, shoal_error *error)
{
    int epoll = epoll_create1(EPOLL_CLOEXEC);
    if (epoll < 0)
        return error_system(error, errno, "make an event loop");
    loop *self = memory_new(sizeof *self);
    self->epoll = epoll;
    self->now_us = clock_now_us();
    STAILQ_INIT(&self->deferred);
    STAILQ_INIT(&self->posted);
    TAILQ_INIT(&self->pending);
    pthread_mutex_init(&self->lock, NULL);
    self->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    shoal_status status = add_descriptor(self, self->bell, EPOLLET, NULL, error);
    if (status != SHOAL_OK)
        loop_destroy(&self);
    *out = self;
    return status;
}

void loop_destroy(loop **self)
{
    if (!*self)
        return;
    /* The loop may have woken by itself, and ended, while a thread was about to ring for it. */
    while ((*self)->ringers > 0)
        sched_yield();
    close((*self)->epoll);
    if ((*self)->bell >= 0)
        close((*self)->bell);
    pthread_mutex_destroy(&(*self)->lock);
    free((*self)->heap);
    free(*self);
    *self = NULL;
}

int64_t loop_now_us(const loop *self)
{
    return self->now_us;
}

/* ---- Tasks ----------------------------------------------------------------------------------- */

static void unlock_and_wake(loop *self)
{
    bool ring = self->sleeping;
    self->sleeping = false;
    if (ring)
        self->ringers++;
    pthread_mutex_unlock(&self->lock);
    if (ring) {
        eventfd_write(self->bell, 1);
        self->ringers--;
    }
}

void loop_post(loop *self, task *work, task_function *run)
{
    work->run = run;
    pthread_mutex_lock(&self->lock);
    STAILQ_INSERT_TAIL(&self->posted, work, link);
    unlock_and_wake(self);
}

void loop_stop(loop *self)
{
    pthread_mutex_lock(&self->lock);
    self->stopping = true;
    unlock_and_wake(self);
}

void loop_defer(loop *self, task *work, task_function *run)
{
    work->run = run;
    STAILQ_INSERT_TAIL(&self->deferred, work, link);
}

void loop_undefer(loop *self, task *work)
{
    STAILQ_REMOVE(&self->deferred, work, task, link);
}

/* Runs those that are in the list now; any that they add wait for the next turn. */
static void run_tasks(task_list *source)
{
    task_list ready = STAILQ_HEAD_INITIALIZER(ready);
    STAILQ_CONCAT(&ready, source);
    for (task *work; (work = task_list_pop(&ready));)
        work->run(work);
}

/* ---- Timers ---------------------------------------------------------------------------------- */

static void heap_set(loop *self, size_t position, loop_timer *timer)
{
    self->heap[position] = timer;
    timer->position = position;
}

/* Puts `timer` in the hole at `position`, moving the hole up or down as the order requires. */
static void heap_settle(loop *self, size_t position, loop_timer *timer)
{
    for (; position > 1 && self->heap[position / 2]->due_us > timer->due_us; position /= 2)
        heap_set(self, position, self->heap[position / 2]);
    for (size_t child; (child = 2 * position) <= self->timer_count; position = child) {
        if (child < self->timer_count && self->heap[child + 1]->due_us < self->heap[child]->due_us)
            child++;
        if (self->heap[child]->due_us >= timer->due_us)
            break;
        heap_set(self, position, self->heap[child]);
    }
    heap_set(self, position, timer);
}

void loop_timer_start(loop *self, loop_timer *timer, int64_t due_us, loop_timer_function *fire)
{
    /* Never in this turn, or a timer that restarts itself could keep everything else waiting. */
    timer->due_us = MAX(due_us, self->now_us + 1);
    timer->fire = fire;
    if (!loop_timer_running(timer)) {
        timer->position = ++self->timer_count;
        if (self->timer_count >= self->heap_capacity) {
            self->heap_capacity = 2 * self->timer_count;
            self->heap = memory_resize(self->heap, self->heap_capacity * sizeof *self->heap);
        }
    }
    heap_settle(self, timer->position, timer);
}

void loop_timer_stop(loop *self, loop_timer *timer)
{
    if (!loop_timer_running(timer))
        return;
    loop_timer *last = self->heap[self->timer_count--];
    if (last != timer)
        heap_settle(self, timer->position, last);
    timer->position = 0;
}

static void run_timers(loop *self)
{
    while (self->timer_count > 0 && self->heap[1]->due_us <= self->now_us) {
        loop_timer *timer = self->heap[1];
        loop_timer_stop(self, timer);
        timer->fire(timer);
    }
}

/* ---- Sockets --------------------------------------------------------------------------------- */

static int descriptor_of(void *socket)
{
    int descriptor = -1;
    zmq_getsockopt(socket, ZMQ_FD, &descriptor, &(size_t){sizeof descriptor});
    return descriptor;
}

shoal_status loop_watch_start(loop *self, loop_watch *watch, void *socket,
                              loop_watch_function *ready, shoal_error *error)
{
    int descriptor = descriptor_of(socket);
    shoal_status status = add_descriptor(self, descriptor, EPOLLET, watch, error);
    if (status != SHOAL_OK)
        return status;
    *watch = (loop_watch){.socket = socket, .descriptor = descriptor, .ready = ready};
    loop_watch_again(self, watch);
    return SHOAL_OK;
}

shoal_status loop_watch_descriptor(loop *self, loop_watch *watch, int descriptor,
                                   loop_watch_function *ready, shoal_error *error)
{
    shoal_status status = add_descriptor(self, descriptor, 0, watch, error);
    if (status == SHOAL_OK)
        *watch = (loop_watch){.descriptor = descriptor, .ready = ready};
    return status;
}

void loop_watch_again(loop *self, loop_watch *watch)
{
    if (watch->pending || !watch->ready)
        return;
    watch->pending = true;
    TAILQ_INSERT_TAIL(&self->pending, watch, link);
    self->pending_count++;
}

static void clear_pending(loop *self, loop_watch *watch)
{
    if (!watch->pending)
        return;
    watch->pending = false;
    TAILQ_REMOVE(&self->pending, watch, link);
    self->pending_count--;
}

void loop_watch_stop(loop *self, loop_watch *watch)
{
    if (!watch->ready)
        return;
    clear_pending(self, watch);
    epoll_ctl(self->epoll, EPOLL_CTL_DEL, watch->descriptor, NULL);
    watch->socket = NULL;
    watch->ready = NULL;
}

static void run_watches(loop *self)
{
    for (size_t left = self->pending_count; left > 0 && self->pending_count > 0; left--) {
        loop_watch *watch = TAILQ_FIRST(&self->pending);
        clear_pending(self, watch);
        watch->ready(watch);
    }
}

/* ---- Turns ----------------------------------------------------------------------------------- */

static int sleep_limit_ms(const loop *self)
{
    if (self->pending_count > 0 || !STAILQ_EMPTY(&self->deferred))
        return 0;
    if (self->timer_count == 0)
        return -1;
    int64_t wait_us = MIN(self->heap[1]->due_us - clock_now_us(), LONGEST_SLEEP_MS * US_PER_MS);
    return wait_us > 0 ? (int)howmany(wait_us, US_PER_MS) : 0;
}

static void wait_for_events(loop *self)
{
    int limit_ms = sleep_limit_ms(self);
    pthread_mutex_lock(&self->lock);
    if (self->stopping || !STAILQ_EMPTY(&self->posted))
        limit_ms = 0;
    self->sleeping = limit_ms != 0;
    pthread_mutex_unlock(&self->lock);

    struct epoll_event events[EVENTS_PER_TURN];
    int count = epoll_wait(self->epoll, events, EVENTS_PER_TURN, limit_ms);
    self->sleeping = false;
    self->now_us = clock_now_us();
    for (int i = 0; i < count; i++)
        if (events[i].data.ptr)
            loop_watch_again(self, events[i].data.ptr);
}

void loop_run(loop *self)
{
    for (bool stopping = false; !stopping;) {
        wait_for_events(self);
        run_watches(self);
        run_timers(self);

        /* After the sockets, so that what their callbacks submit leaves in this same turn. */
        task_list posted = STAILQ_HEAD_INITIALIZER(posted);
        pthread_mutex_lock(&self->lock);
        STAILQ_CONCAT(&posted, &self->posted);
        stopping = self->stopping;
        self->stopping = false;
        pthread_mutex_unlock(&self->lock);

        run_tasks(&posted);
        run_tasks(&self->deferred);
    }
}

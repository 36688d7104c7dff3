/*
 * One thread's event loop: ZeroMQ sockets, timers, and tasks from other threads. It sleeps until
 * there is work. Only loop_post() and loop_stop() may be called from another thread.
 */
#pragma once

#include "src/base/error.h"
#include "src/base/task.h"

typedef struct loop loop;

shoal_status loop_new(loop **out, shoal_error *error);

/* Frees a loop that is not running, and clears the pointer. Accepts a pointer to NULL. */
void loop_destroy(loop **self);

/* Runs until loop_stop(), and until the tasks posted before that have run. It can be run again. */
void loop_run(loop *self);
void loop_stop(loop *self);

/* Has the loop's thread call `run(work)`, in the order posted. Wakes it only if it sleeps. */
void loop_post(loop *self, task *work, task_function *run);

/* The same from the loop's own thread, at the end of this turn: after the events and tasks that
 * are ready now. That is the moment to send what they queued, as one batch. */
void loop_defer(loop *self, task *work, task_function *run);

/* Takes back a deferred task, from a timer or while the loop is not running. */
void loop_undefer(loop *self, task *work);

/* clock_now_us() as of this turn. */
int64_t loop_now_us(const loop *self);

/* Lives inside its owner. Zero is a stopped timer. */
typedef struct loop_timer loop_timer;
typedef void loop_timer_function(loop_timer *timer);

struct loop_timer {
    int64_t due_us;
    loop_timer_function *fire;
    size_t position; /* in the heap, from 1; 0 when stopped */
};

/* Fires once, within a millisecond after `due_us`. Starting a running timer moves it. */
void loop_timer_start(loop *self, loop_timer *timer, int64_t due_us, loop_timer_function *fire);
void loop_timer_stop(loop *self, loop_timer *timer);

static inline bool loop_timer_running(const loop_timer *timer)
{
    return timer->position != 0;
}

/*
 * A watched ZeroMQ socket. `ready` is called when anything may have happened to it, and must
 * receive until EAGAIN or call loop_watch_again(). A send can swallow the socket's wake-up, so call
 * that after sending too.
 */
typedef struct loop_watch loop_watch;
typedef void loop_watch_function(loop_watch *watch);

struct loop_watch {
    void *socket;
    int descriptor;
    loop_watch_function *ready; /* NULL unless it is being watched */
    TAILQ_ENTRY(loop_watch) link;
    bool pending;
};

shoal_status loop_watch_start(loop *self, loop_watch *watch, void *socket,
                              loop_watch_function *ready, shoal_error *error);

/* The same for a plain descriptor: `ready` is called in every turn that finds it readable. */
shoal_status loop_watch_descriptor(loop *self, loop_watch *watch, int descriptor,
                                   loop_watch_function *ready, shoal_error *error);

void loop_watch_again(loop *self, loop_watch *watch);
void loop_watch_stop(loop *self, loop_watch *watch); /* accepts one that was never started */

#include "nodes/datanode/peer_caller.h"

#include "src/base/clock.h"
#include "src/net/loop_thread.h"

#include <stdlib.h>

#define WATCH_US (100 * US_PER_MS)
#define DEADLINE_US (60 * US_PER_S) /* for a node that answers pings but is stuck on its disk */

struct peer_caller {
    loop *events;
    rpc *calls;
    loop_thread thread;
    pthread_mutex_t lock;
    bool running;
    TAILQ_HEAD(peer_call_list, peer_call) under_way;
    loop_timer watch;
};

static const shoal_error stopping = {SHOAL_UNAVAILABLE, "the DataNode is stopping"};

static void finish(rpc_call *call, const void *result, const shoal_error *error)
{
    peer_call *work = CONTAINER_OF(call, peer_call, call);
    TAILQ_REMOVE(&work->peer_caller->under_way, work, link);
    work->done(work, result, error);
}

static void abandon(peer_call *work, const shoal_error *error)
{
    rpc_cancel(&work->call);
    finish(&work->call, NULL, error);
}

/* The client hears our pings and so would wait for as long as we do. Hence we must give up. */
static void watch_for_silence(loop_timer *timer)
{
    peer_caller *self = CONTAINER_OF(timer, peer_caller, watch);
    for (peer_call *work = TAILQ_FIRST(&self->under_way), *next = NULL; work; work = next) {
        next = TAILQ_NEXT(work, link);
        int64_t waited_us = loop_now_us(self->events) - (work->call.deadline_us - DEADLINE_US);
        bool connected = rpc_host_state(work->host) == HOST_CONNECTED;
        if ((connected ? rpc_host_silence_us(work->host) : waited_us) < work->patience_us)
            continue;
        shoal_error error;
        error_format(&error, SHOAL_UNAVAILABLE, "%s does not answer", rpc_host_address(work->host));
        abandon(work, &error);
    }
    if (!TAILQ_EMPTY(&self->under_way))
        loop_timer_start(self->events, timer, loop_now_us(self->events) + WATCH_US,
                         watch_for_silence);
}

static void dispatch(task *posted)
{
    peer_call *work = CONTAINER_OF(posted, peer_call, task);
    peer_caller *self = work->peer_caller;
    int64_t now_us = loop_now_us(self->events);
    work->host = rpc_host_at(self->calls, work->to);
    work->call = (rpc_call){
        .op = work->op, .item = work->item, .done = finish, .deadline_us = now_us + DEADLINE_US};
    TAILQ_INSERT_TAIL(&self->under_way, work, link);
    rpc_send(work->host, &work->call);
    if (!loop_timer_running(&self->watch))
        loop_timer_start(self->events, &self->watch, now_us + WATCH_US, watch_for_silence);
}

void peer_caller_send(peer_caller *self, peer_call *work)
{
    work->peer_caller = self;
    pthread_mutex_lock(&self->lock);
    bool running = self->running;
    if (running)
        loop_post(self->events, &work->task, dispatch);
    pthread_mutex_unlock(&self->lock);
    if (!running)
        work->done(work, NULL, &stopping);
}

static void abandon_all(void *argument)
{
    peer_caller *self = argument;
    while (!TAILQ_EMPTY(&self->under_way))
        abandon(TAILQ_FIRST(&self->under_way), &stopping);
}

shoal_status peer_caller_start(const key_pair *keys, peer_caller **out, shoal_error *error)
{
    peer_caller *self = *out = memory_new(sizeof *self);
    pthread_mutex_init(&self->lock, NULL);
    TAILQ_INIT(&self->under_way);
    self->thread = (loop_thread){.end = abandon_all, .context = self};
    shoal_status status = loop_new(&self->events, error);
    if (status == SHOAL_OK)
        status = rpc_new(self->events, keys, &self->calls, error);
    if (status == SHOAL_OK)
        status = loop_thread_start(&self->thread, "peer-caller", self->events, error);
    self->running = status == SHOAL_OK;
    return status;
}

void peer_caller_stop(peer_caller *self)
{
    if (!self)
        return;
    pthread_mutex_lock(&self->lock);
    bool was_running = self->running;
    self->running = false;
    pthread_mutex_unlock(&self->lock);
    if (was_running)
        loop_thread_stop(&self->thread);
}

void peer_caller_destroy(peer_caller **self)
{
    if (!*self)
        return;
    peer_caller_stop(*self);
    rpc_destroy(&(*self)->calls);
    loop_destroy(&(*self)->events);
    pthread_mutex_destroy(&(*self)->lock);
    free(*self);
    *self = NULL;
}

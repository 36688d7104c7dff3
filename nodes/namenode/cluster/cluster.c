#include "nodes/namenode/cluster/edge.h"
#include "nodes/namenode/cluster/errands.h"
#include "nodes/namenode/cluster/roster.h"
#include "src/base/thread.h"

#include <stdlib.h>

/* ---- Turns ----------------------------------------------------------------------------------- */

static void set_clock(cluster *self)
{
    atlas_set_time(self->map, clock_now_us() + self->clock_offset_us);
}

static void publish(cluster *self)
{
    atomic_store(&self->refusal, self->map->history.refusal);
    atomic_store(&self->serving, history_is_trusted(&self->map->history));
    atomic_store(&self->space_is_short, self->map->space_is_short);
}

static void on_alarm(loop_timer *alarm)
{
    edge_enter(CONTAINER_OF(alarm, cluster, alarm));
}

static void take_turn(task *work)
{
    cluster *self = CONTAINER_OF(work, cluster, turn);
    self->turn_is_due = false;
    set_clock(self);
    edge_take_observations(self);
    int64_t next_us = atlas_step(self->map);
    publish(self);
    if (!STAILQ_EMPTY(&self->waiting)) {
        edge_serve_waiting(self);
        next_us = atlas_step(self->map);
    }
    loop_timer_start(self->events, &self->alarm, next_us - self->clock_offset_us, on_alarm);
}

atlas *edge_enter(cluster *self)
{
    set_clock(self);
    if (!self->turn_is_due)
        loop_defer(self->events, &self->turn, take_turn);
    self->turn_is_due = true;
    return self->map;
}

/* ---- Orders ---------------------------------------------------------------------------------- */

static bool link_to(void *context, const node *target)
{
    cluster *self = context;
    return rpc_host_state(rpc_host_at(self->calls, node_peer(target))) == HOST_CONNECTED;
}

static void on_host_change(void *context, rpc_host *host)
{
    roster_link(edge_enter(context), rpc_host_address(host),
                rpc_host_state(host) == HOST_CONNECTED);
}

static void on_result(rpc_call *sent, const void *result, const shoal_error *failure)
{
    errand *task = CONTAINER_OF(sent, errand, call);
    errands_finish(edge_enter(task->sender), task, result, result ? NULL : failure);
}

static void send_errand(void *context, errand *task)
{
    cluster *self = context;
    task->sender = self;
    task->call.done = on_result;
    task->call.deadline_us = clock_now_us() + task->timeout_us;
    rpc_send(rpc_host_at(self->calls, node_peer(task->node)), &task->call);
}

static void cancel_errand(void *context, errand *task)
{
    (void)context;
    rpc_cancel(&task->call);
}

/* ---- Starting and stopping ------------------------------------------------------------------- */

shoal_status cluster_open(const cluster_options *options, cluster **out, shoal_error *error)
{
    cluster *self = memory_new(sizeof *self);
    self->options = *options;
    STAILQ_INIT(&self->waiting);
    TAILQ_INIT(&self->adoptions);
    pthread_mutex_init(&self->observed_lock, NULL);
    int64_t wall_us = clock_wall_ns() / 1000;
    self->clock_offset_us = wall_us - clock_now_us();
    atlas_ports ports = {self,       link_to,           send_errand,    cancel_errand,
                         edge_write, edge_batch_number, edge_live_slots};
    self->map = atlas_new(options->settings, options->data_dir, &ports, random_id(), wall_us);

    shoal_status status = loop_new(&self->events, error);
    if (status == SHOAL_OK)
        status = rpc_new(self->events, &options->settings->server.key.pair, &self->calls, error);
    if (status == SHOAL_OK)
        status = edge_load(self, error);
    if (status != SHOAL_OK) {
        cluster_close(&self);
        return status;
    }
    rpc_on_host_change(self->calls, on_host_change, self);
    *out = self;
    return SHOAL_OK;
}

static void *run_loop(void *context)
{
    cluster *self = context;
    loop_run(self->events);
    return NULL;
}

shoal_status cluster_start(cluster *self, writer *changes, shoal_error *error)
{
    self->writer = changes;
    atlas_start(edge_enter(self));
    publish(self);
    /* Until the epoch has been journalled, so that the first heartbeats can be answered. */
    self->starting = !self->map->history.refusal;
    if (self->starting)
        loop_run(self->events);
    return thread_start(&self->thread, "cluster", run_loop, self, error);
}

void cluster_stop(cluster *self)
{
    loop_stop(self->events);
    pthread_join(self->thread, NULL);
    edge_abort_calls(self);
}

void cluster_close(cluster **self)
{
    cluster *closing = *self;
    if (!closing)
        return;
    edge_take_observations(closing);
    atlas_destroy(&closing->map);
    rpc_destroy(&closing->calls);
    loop_destroy(&closing->events);
    pthread_mutex_destroy(&closing->observed_lock);
    free(closing);
    *self = NULL;
}

/* ---- For any thread -------------------------------------------------------------------------- */

shoal_status cluster_may_serve(const cluster *self, shoal_error *error)
{
    if (atomic_load(&self->serving))
        return SHOAL_OK;
    return history_explain(atomic_load(&self->refusal), error);
}

const lease_key *cluster_lease_key(const cluster *self)
{
    return &self->map->history.lease_key;
}

bool cluster_space_is_short(const cluster *self)
{
    return atomic_load(&self->space_is_short);
}

uint64_t cluster_copied_batch(const cluster *self)
{
    return atomic_load(&self->copied_batch);
}

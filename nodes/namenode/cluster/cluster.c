#include "nodes/namenode/cluster/edge.h"
#include "nodes/namenode/cluster/members.h"
#include "nodes/namenode/cluster/node_orders.h"

#include <stdlib.h>

#define HOLD_BACK_US (2 * US_PER_S)
#define LAST_COPY_US (500 * US_PER_MS)

static void follow_copy(cluster *self);

/* ---- Turns ----------------------------------------------------------------------------------- */

static void set_clock(cluster *self)
{
    cluster_map_set_time(self->map, clock_now_us() + self->clock_offset_us);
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

/* A NameNode that is stopped cleanly leaves a copy that lacks nothing. */
static void take_last_turns(cluster *self)
{
    mirror_step(self->copy, self->last_batch);
    if (!mirror_owes(self->copy, self->last_batch) || clock_now_us() >= self->stop_by_us)
        loop_stop(self->events);
    else
        loop_timer_start(self->events, &self->alarm, self->stop_by_us, on_alarm);
}

static void take_turn(task *work)
{
    cluster *self = CONTAINER_OF(work, cluster, turn);
    self->turn_is_due = false;
    set_clock(self);
    if (self->stop_by_us) {
        take_last_turns(self);
        return;
    }
    edge_take_observations(self);
    int64_t next_us = cluster_map_step(self->map);
    publish(self);
    if (!STAILQ_EMPTY(&self->waiting)) {
        edge_serve_waiting(self);
        next_us = cluster_map_step(self->map);
    }
    follow_copy(self);
    loop_timer_start(self->events, &self->alarm, next_us - self->clock_offset_us, on_alarm);
}

cluster_map *edge_enter(cluster *self)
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
    members_link(edge_enter(context), rpc_host_address(host),
                 rpc_host_state(host) == HOST_CONNECTED);
}

static void on_result(rpc_call *sent, const void *result, const shoal_error *failure)
{
    node_order *task = CONTAINER_OF(sent, node_order, call);
    node_orders_finish(edge_enter(task->sender), task, result, result ? NULL : failure);
}

static void send_now(cluster *self, node_order *task)
{
    task->sender = self;
    task->call.done = on_result;
    task->call.deadline_us = clock_now_us() + task->timeout_us;
    rpc_send(rpc_host_at(self->calls, node_peer(task->node)), &task->call);
}

/* Bytes are deleted only once the copy on the DataNodes knows that they are not needed. Otherwise a
 * recovery could bring back a file without its bytes, or a replica that has gone. */
static void send_order(void *context, node_order *task)
{
    cluster *self = context;
    bool deletes =
        task->call.op == &op_drop || (task->call.op == &op_mend && task->item.mend.compact);
    /* The database, and so the order's live set, may be a batch ahead of store_batch_number(),
     * which in turn is known even if the database cannot be read. */
    store *state = self->options.store;
    uint64_t latest = deletes ? MAX(store_latest(state).number, store_batch_number(state)) : 0;
    if (latest <= mirror_held(self->copy)) {
        send_now(self, task);
        return;
    }
    task->awaited_batch = latest;
    TAILQ_INSERT_TAIL(&self->held_back, task, sender_link);
}

static void stop_holding_back(cluster *self, node_order *task)
{
    if (task->awaited_batch)
        TAILQ_REMOVE(&self->held_back, task, sender_link);
    task->awaited_batch = 0;
}

static void cancel_order(void *context, node_order *task)
{
    stop_holding_back(context, task);
    rpc_cancel(&task->call);
}

static void follow_copy(cluster *self)
{
    node_order *task = TAILQ_FIRST(&self->held_back);
    mirror_step(self->copy, task ? task->awaited_batch : 0);
    atomic_store(&self->copied_batch, mirror_held(self->copy));
    while ((task = TAILQ_FIRST(&self->held_back))) {
        bool copied = task->awaited_batch <= mirror_held(self->copy);
        if (!copied && self->map->now_us < task->sent_us + HOLD_BACK_US)
            return;
        stop_holding_back(self, task);
        if (copied) {
            send_now(self, task);
            continue;
        }
        shoal_error behind;
        error_format(&behind, SHOAL_BUSY,
                     "deleting waits for the copy of the metadata to catch up");
        node_orders_finish(edge_enter(self), task, NULL, &behind);
    }
}

static void on_copy_change(void *context)
{
    edge_enter(context);
}

/* ---- Starting and stopping ------------------------------------------------------------------- */

shoal_status cluster_open(const cluster_options *options, cluster **out, shoal_error *error)
{
    cluster *self = memory_new(sizeof *self);
    self->options = *options;
    STAILQ_INIT(&self->waiting);
    TAILQ_INIT(&self->adoptions);
    TAILQ_INIT(&self->held_back);
    pthread_mutex_init(&self->observed_lock, NULL);
    int64_t wall_us = clock_wall_ns() / 1000;
    self->clock_offset_us = wall_us - clock_now_us();
    cluster_map_ports ports = {self,       link_to,           send_order,     cancel_order,
                               edge_write, edge_batch_number, edge_live_slots};
    self->map = cluster_map_new(options->settings, options->data_dir, &ports, random_id(), wall_us);
    self->map->is_takeover = options->is_takeover;

    shoal_status status = loop_new(&self->events, error);
    if (status == SHOAL_OK)
        status = rpc_new(self->events, &options->settings->server.key.pair, &self->calls, error);
    if (status == SHOAL_OK)
        status = edge_load(self, error);
    if (status != SHOAL_OK) {
        cluster_close(&self);
        return status;
    }
    self->copy =
        mirror_new(self->map, options->store, self->events, self->calls, on_copy_change, self);
    rpc_on_host_change(self->calls, on_host_change, self);
    *out = self;
    return SHOAL_OK;
}

shoal_status cluster_start(cluster *self, writer *changes, shoal_error *error)
{
    self->writer = changes;
    cluster_map_start(edge_enter(self));
    publish(self);
    /* Until the epoch has been journalled, so that the first heartbeats can be answered. */
    self->starting = !self->map->history.refusal;
    if (self->starting)
        loop_run(self->events);
    return loop_thread_start(&self->thread, "cluster", self->events, error);
}

static void begin_stopping(task *work)
{
    cluster *self = CONTAINER_OF(work, cluster, stop);
    self->last_batch = store_batch_number(self->options.store);
    self->stop_by_us = clock_now_us() + LAST_COPY_US;
    edge_enter(self);
}

static shoal_status change_nothing(void *context, batch *changes, shoal_error *error)
{
    (void)context;
    (void)changes;
    (void)error;
    return SHOAL_OK;
}

void cluster_stop(cluster *self)
{
    /* The changes that the writer already has will be acknowledged too. */
    (void)writer_run(self->writer, change_nothing, NULL, NULL);
    loop_post(self->events, &self->stop, begin_stopping);
    loop_thread_join(&self->thread);
    edge_abort_calls(self);
}

void cluster_close(cluster **self)
{
    cluster *closing = *self;
    if (!closing)
        return;
    edge_take_observations(closing);
    mirror_destroy(&closing->copy);
    cluster_map_destroy(&closing->map);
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

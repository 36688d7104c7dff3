#include "nodes/datanode/reporter.h"

#include "nodes/datanode/folder_monitor.h"
#include "src/base/clock.h"
#include "src/base/log.h"
#include "src/base/random.h"
#include "src/net/loop_thread.h"
#include "src/net/rpc.h"

#include <stdlib.h>

#define RETRY_US (200 * US_PER_MS)
#define ANSWER_US (5 * US_PER_S)

struct reporter {
    datanode *node;
    uint64_t incarnation;
    loop *events;
    rpc *calls;
    rpc_host *namenode;
    loop_thread thread;

    task nudge;
    atomic_bool nudged;
    atomic_bool must_register;

    loop_timer timer;
    rpc_call call;
    heartbeat_item item;
    arena memory;
    buffer replicas;
    bool registering;
    bool news;           /* there is more to say than the heartbeat in flight does */
    bool failing;        /* and so sent on a timer alone */
    shoal_error failure; /* the last one logged */
};

static void on_answer(rpc_call *call, const void *result, const shoal_error *error);

static void fill_item(reporter *self)
{
    datanode *node = self->node;
    bool first = atomic_exchange(&self->must_register, false);
    if (first) {
        membership_begin_registering(&node->membership);
        catalog_report_all(node->catalog);
    }
    self->replicas.size = 0;
    self->news = catalog_take_changes(node->catalog, HEARTBEAT_REPLICAS_MAX, &self->replicas);
    self->registering = (self->registering || first) && self->news;

    /* After the replicas, so that none is on a disk that goes unmentioned. */
    arena_clear(&self->memory);
    disk_report *disks = arena_new(&self->memory, node->folder_count * sizeof *disks);
    for (size_t i = 0; i < node->folder_count; i++)
        disks[i] = folder_report(&node->folders[i], &self->memory);

    standing now = membership_standing(&node->membership);
    self->item = (heartbeat_item){
        .node = now.node,
        .incarnation = self->incarnation,
        .name = bytes_of(node->settings->name),
        .address = bytes_of(node->settings->server.advertise),
        .rack = bytes_of(node->settings->rack),
        .host = bytes_of(node->settings->host),
        .seen = now.seen,
        .first = first,
        .more = self->registering,
        .disks = {disks, node->folder_count},
        .replicas = {(const replica_report *)self->replicas.data,
                     self->replicas.size / sizeof(replica_report)},
    };
}

static void send_heartbeat(loop_timer *timer)
{
    reporter *self = CONTAINER_OF(timer, reporter, timer);
    loop_timer_stop(self->events, timer);
    fill_item(self);
    self->call = (rpc_call){.op = &op_heartbeat,
                            .item = &self->item,
                            .done = on_answer,
                            .deadline_us = loop_now_us(self->events) + ANSWER_US,
                            .wait_for_host = true};
    rpc_send(self->namenode, &self->call);
}

static void send_after(reporter *self, int64_t delay_us)
{
    if (delay_us == 0)
        send_heartbeat(&self->timer);
    else
        loop_timer_start(self->events, &self->timer, loop_now_us(self->events) + delay_us,
                         send_heartbeat);
}

static void on_failure(reporter *self, const shoal_error *error)
{
    bool expired = error->status == STATUS_EXPIRED;
    if (!expired && strcmp(error->message, self->failure.message) != 0) {
        log_warning("not registered with the NameNode: %s", error->message);
        self->failure = *error;
    }
    /* The NameNode may have missed some changes, and a registration replaces them all. */
    self->must_register = true;
    self->failing = true;
    /* After a lost connection the next call waits for a NameNode, which is pause enough. */
    bool lost = self->call.sent && !self->call.answered && error->status == SHOAL_UNAVAILABLE;
    send_after(self, lost || (expired && !self->item.first) ? 0 : RETRY_US);
}

static void instruct_monitors(reporter *self, const heartbeat_result *answer)
{
    datanode *node = self->node;
    bool moved =
        answer->now.epoch != self->item.seen.epoch || answer->now.batch != self->item.seen.batch;
    for (folder *home = node->folders; home < node->folders + node->folder_count; home++) {
        bool is_new = false;
        for (size_t i = 0; i < answer->adopt.count; i++)
            is_new |= bytes_equal(answer->adopt.items[i], bytes_of(home->disk->path));
        if (self->item.disks.items[home - node->folders].blank)
            folder_monitor_settle_blank(home->monitor, is_new);
        if (moved)
            folder_monitor_wake(home->monitor);
    }
}

static void on_answer(rpc_call *call, const void *result, const shoal_error *error)
{
    reporter *self = CONTAINER_OF(call, reporter, call);
    const heartbeat_result *answer = result;
    /* Before the renewal, which lets orders in. */
    for (size_t i = 0; answer && i < self->item.disks.count; i++)
        folder_settle_mark(&self->node->folders[i], self->item.disks.items[i].seen);
    shoal_error refusal;
    if (!answer || membership_renew(&self->node->membership, answer, &refusal) != SHOAL_OK) {
        on_failure(self, answer ? &refusal : error);
        return;
    }
    if (self->failing)
        log_info("registered with the NameNode at %s", rpc_host_address(self->namenode));
    self->failing = false;
    self->failure = (shoal_error){0};
    instruct_monitors(self, answer);
    int64_t interval_us = (int64_t)MIN(MAX(answer->interval_ms, 1), 60000) * US_PER_MS;
    send_after(self, self->news ? 0 : interval_us);
}

static void on_nudge(task *nudge)
{
    reporter *self = CONTAINER_OF(nudge, reporter, nudge);
    self->nudged = false;
    self->news = true;
    if (!rpc_in_flight(&self->call) && !self->failing)
        send_heartbeat(&self->timer);
}

/* A NameNode that has restarted should not have to wait out the interval to hear from us. */
static void on_host_change(void *self, rpc_host *host)
{
    (void)host;
    reporter_hasten(self);
}

void reporter_hasten(reporter *self)
{
    if (!atomic_exchange(&self->nudged, true))
        loop_post(self->events, &self->nudge, on_nudge);
}

void reporter_register(reporter *self)
{
    self->must_register = true;
    reporter_hasten(self);
}

static void begin_reporting(void *argument)
{
    reporter *self = argument;
    self->namenode = rpc_leader_new(self->calls, namenode_peer(&self->node->settings->namenode));
    send_heartbeat(&self->timer);
}

shoal_status reporter_new(datanode *node, reporter **out, shoal_error *error)
{
    reporter *self = *out = memory_new(sizeof *self);
    self->node = node;
    self->incarnation = random_id();
    self->must_register = true;
    self->failing = true;
    arena_init(&self->memory, 4096);
    shoal_status status = loop_new(&self->events, error);
    if (status == SHOAL_OK)
        status = rpc_new(self->events, &node->settings->server.key.pair, &self->calls, error);
    if (status == SHOAL_OK)
        rpc_on_host_change(self->calls, on_host_change, self);
    return status;
}

shoal_status reporter_start(reporter *self, shoal_error *error)
{
    self->thread = (loop_thread){.begin = begin_reporting, .context = self};
    return loop_thread_start(&self->thread, "reporter", self->events, error);
}

void reporter_stop(reporter *self)
{
    if (self)
        loop_thread_stop(&self->thread);
}

void reporter_destroy(reporter **self)
{
    if (!*self)
        return;
    reporter_stop(*self);
    rpc_destroy(&(*self)->calls);
    loop_destroy(&(*self)->events);
    arena_free(&(*self)->memory);
    buffer_free(&(*self)->replicas);
    free(*self);
    *self = NULL;
}

#include "nodes/namenode/cluster/node_orders.h"

#include "nodes/namenode/cluster/members.h"
#include "nodes/namenode/cluster/outcomes.h"
#include "nodes/namenode/cluster/tracker.h"

#include <stdlib.h>

enum { QUICK_ORDERS_MAX = 32 };

#define PROBE_TIMEOUT_US US_PER_S
#define OPEN_TIMEOUT_US (10 * US_PER_S)
#define ORDER_TIMEOUT_US (60 * US_PER_S)
#define MEND_TIMEOUT_US (3600 * US_PER_S)

static const lane lane_of[PRIORITY_COUNT] = {
    [PRIORITY_QUICK] = LANE_QUICK,     [PRIORITY_LAST_COPY] = LANE_REPAIR,
    [PRIORITY_SHORT] = LANE_REPAIR,    [PRIORITY_ASKED] = LANE_REPAIR,
    [PRIORITY_TIDY] = LANE_BACKGROUND, [PRIORITY_SCRUB] = LANE_BACKGROUND,
};

static bool has_room(const cluster_map *map, const node *member, lane which)
{
    uint64_t limit = which == LANE_QUICK    ? QUICK_ORDERS_MAX
                     : which == LANE_REPAIR ? map->settings->repairs_per_node
                                            : 1;
    return member->busy[which] < limit;
}

static void set_ready(cluster_map *map, node *member, bool ready)
{
    if (ready && !member->ready)
        TAILQ_INSERT_TAIL(&map->ready, member, ready_link);
    if (!ready && member->ready)
        TAILQ_REMOVE(&map->ready, member, ready_link);
    member->ready = ready;
}

volume *node_orders_next_turn(cluster_map *map, node *member)
{
    for (size_t i = 0; i < PRIORITY_COUNT; i++)
        if (!TAILQ_EMPTY(&member->waiting[i]) && has_room(map, member, lane_of[i]))
            return TAILQ_FIRST(&member->waiting[i]);
    set_ready(map, member, false);
    return NULL;
}

static node_order *node_order_new(cluster_map *map, node *target, const operation *op, lane which)
{
    node_order *task = memory_new(sizeof *task);
    task->call.op = op;
    task->call.item = &task->item;
    task->node = target;
    task->lane = which;
    task->sent_us = map->now_us;
    task->timeout_us = ORDER_TIMEOUT_US;
    arena_init(&task->memory, 512);
    TAILQ_INSERT_TAIL(&target->orders, task, link);
    target->busy[which]++;
    return task;
}

static node_order *order_new(cluster_map *map, replica *copy, const operation *op, lane which)
{
    node_order *task = node_order_new(map, copy->node, op, which);
    task->item.order = (order){history_now(map), copy->node->id, copy->volume->id, copy->id};
    task->replica = copy;
    copy->order = task;
    return task;
}

static void detach(cluster_map *map, node_order *task)
{
    TAILQ_REMOVE(&task->node->orders, task, link);
    task->node->busy[task->lane]--;
    set_ready(map, task->node, true);
    if (task->replica) {
        task->replica->order = NULL;
        tracker_touch(map, task->replica->volume);
    } else {
        task->node->probing = false;
    }
}

static void node_order_free(node_order *task)
{
    arena_free(&task->memory);
    free(task);
}

/* The address is copied, since a node can move or be forgotten while an order is being sent. */
static peer copy_peer(const node *member, arena *memory)
{
    peer original = node_peer(member);
    return (peer){arena_copy(memory, original.address), arena_copy(memory, original.key)};
}

peer_list node_orders_listed_peers(const volume *subject, arena *memory)
{
    peer *peers = arena_new(memory, LISTED_MAX * sizeof *peers);
    size_t count = 0;
    EACH_REPLICA (copy, subject)
        if (copy->listed)
            peers[count++] = copy_peer(copy->node, memory);
    return (peer_list){peers, count};
}

/* The whole ones first, in a random order to spread the load. */
static peer_list sources_for(cluster_map *map, const replica *target, arena *memory)
{
    peer *peers = arena_new(memory, LISTED_MAX * sizeof *peers);
    size_t count = 0;
    EACH_REPLICA (copy, target->volume) {
        if (copy == target || !replica_counts(copy))
            continue;
        size_t place = prng_below(&map->random, count + 1);
        peers[count++] = peers[place];
        peers[place] = copy_peer(copy->node, memory);
    }
    EACH_REPLICA (copy, target->volume)
        if (copy != target && replica_is_readable(copy) && !replica_counts(copy) &&
            count < LISTED_MAX)
            peers[count++] = copy_peer(copy->node, memory);
    return (peer_list){peers, count};
}

static shoal_status describe_mend(cluster_map *map, node_order *task, const order_plan *plan,
                                  shoal_error *error)
{
    replica *copy = plan->replica;
    mend_item *mend = &task->item.mend;
    mend->live_bytes = copy->volume->live.bytes;
    mend->sources = sources_for(map, copy, &task->memory);
    mend->create = copy->state == REPLICA_ABSENT;
    mend->verify = !mend->create && (copy->suspect || copy->verify != VERIFY_NO);
    mend->compact = plan->compact;
    mend->urgent = plan->priority == PRIORITY_LAST_COPY || (plan->compact && map->space_is_short);
    /* A copy whose first attempt was cut short may be there after all, and is then only finished.
     */
    task->reads_all = mend->verify || (mend->create && !copy->failures);
    task->verify = copy->verify;
    copy->verify = VERIFY_NO;
    task->timeout_us = MEND_TIMEOUT_US;
    return map->ports.live_slots(map->ports.context, copy->volume->id, &task->memory, &mend->live,
                                 error);
}

void node_orders_submit(cluster_map *map, const order_plan *plan, const node *turn)
{
    node *target = plan->replica->node;
    lane which = lane_of[plan->priority];
    if (target != turn || !has_room(map, target, which)) {
        tracker_enqueue(plan->replica->volume, &target->waiting[plan->priority]);
        set_ready(map, target, true);
        return;
    }
    node_order *task = order_new(map, plan->replica, plan->op, which);
    shoal_error error;
    if (plan->op == &op_mend && describe_mend(map, task, plan, &error) != SHOAL_OK)
        node_orders_finish(map, task, NULL, &error);
    else
        map->ports.send(map->ports.context, task);
}

void node_orders_open(cluster_map *map, replica *copy)
{
    const volume *subject = copy->volume;
    node_order *task = order_new(map, copy, &op_open, LANE_QUICK);
    open_item *item = &task->item.open;
    item->size_bytes = subject->while_open->size_bytes;
    item->slots = subject->while_open->slots;
    item->replicas = node_orders_listed_peers(subject, &task->memory);
    for (const replica *other = subject->replicas; other != copy; other = other->next)
        item->position += other->listed;
    task->timeout_us = OPEN_TIMEOUT_US;
    map->ports.send(map->ports.context, task);
    /* Writers may be waiting, and a frozen node would keep them until its heartbeats were missed.
     */
    node_orders_probe(map, copy->node);
}

void node_orders_probe(cluster_map *map, node *member)
{
    if (member->probing || !member->up)
        return;
    member->probing = true;
    node_order *task = node_order_new(map, member, &op_ping, LANE_QUICK);
    task->timeout_us = PROBE_TIMEOUT_US;
    map->ports.send(map->ports.context, task);
}

static void give_back_verify(const node_order *task)
{
    if (task->replica)
        task->replica->verify = MAX(task->replica->verify, task->verify);
}

void node_orders_finish(cluster_map *map, node_order *task, const void *result,
                        const shoal_error *failure)
{
    detach(map, task);
    if (failure || task->overruled)
        give_back_verify(task);
    if (task->replica && failure)
        outcomes_failed(map, task, failure);
    else if (task->replica)
        outcomes_succeeded(map, task, result);
    else if (failure && failure->status == SHOAL_TIMEOUT && map->stalled_us <= task->sent_us)
        members_lose(map, task->node, "it does not answer");
    node_order_free(task);
}

static void cancel_each(cluster_map *map, node *member, const operation *only)
{
    for (node_order *task = TAILQ_FIRST(&member->orders), *next; task; task = next) {
        next = TAILQ_NEXT(task, link);
        if (only && task->call.op != only)
            continue;
        map->ports.cancel(map->ports.context, task);
        detach(map, task);
        give_back_verify(task);
        node_order_free(task);
    }
}

void node_orders_cancel(cluster_map *map, node *member)
{
    cancel_each(map, member, NULL);
}

void node_orders_cancel_mends(cluster_map *map, node *member)
{
    cancel_each(map, member, &op_mend);
}

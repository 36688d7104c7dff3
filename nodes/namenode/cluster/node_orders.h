/*
 * Orders in flight to DataNodes, and what their results teach us.
 *
 * Results and heartbeats travel on different connections, so either may be the older. Bad news
 * always wins: a result can make a replica whole only if nothing has been heard against the replica
 * since the order was sent.
 */
#pragma once

#include "nodes/namenode/cluster/cluster_map.h"
#include "src/net/rpc.h"

/* After this many failures in a row, a repair is named in the status and tried on another node. */
enum { ORDER_FAILURES_STUCK = 3 };

struct node_order {
    rpc_call call; /* `op` and `item` are set; the rest is the sender's */
    void *sender;
    uint64_t awaited_batch; /* 0 unless the sender is holding it back */
    TAILQ_ENTRY(node_order) sender_link;
    int64_t timeout_us;
    node *node;

    replica *replica; /* NULL for a ping */
    lane lane;
    int64_t sent_us;
    bool overruled;
    verify_need verify; /* what it has taken over from the replica */
    bool reads_all;     /* of the live chunks, whether here or from a source */
    arena memory;
    TAILQ_ENTRY(node_order) link;
    union {
        order order;
        open_item open;
        mend_item mend;
    } item;
};

/* What the review of a sealed volume has decided on. */
typedef struct {
    const operation *op; /* op_seal, op_drop or op_mend */
    replica *replica;
    priority priority;
    bool compact;
} order_plan;

/* Sends the order if it is `turn`'s and there is room in its lane. Otherwise queues the volume. */
void node_orders_submit(cluster_map *map, const order_plan *plan, const node *turn);

/* The most pressing volume that the node has room for. With none, the node stops being ready. */
volume *node_orders_next_turn(cluster_map *map, node *member);

void node_orders_open(cluster_map *map, replica *copy);

/* Pings a node, which is down unless it answers promptly. */
void node_orders_probe(cluster_map *map, node *member);

/* As rpc_callback. Frees the order. */
void node_orders_finish(cluster_map *map, node_order *task, const void *result,
                        const shoal_error *failure);

void node_orders_cancel(cluster_map *map, node *member);
void node_orders_cancel_mends(cluster_map *map, node *member);

peer_list node_orders_listed_peers(const volume *subject, arena *memory);

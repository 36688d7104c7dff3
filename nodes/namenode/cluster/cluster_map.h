/*
 * All of the cluster's decisions, with no socket, disk, thread or clock of its own. Its owner sets
 * the time, tells it of an event, and calls cluster_map_step(), which acts through
 * `cluster_map_ports`.
 *
 * An event only corrects the model and touches the volumes concerned. A step reviews each touched
 * volume afresh, from its state alone, so there is no plan that a later event could make stale.
 *
 *     heartbeats, leases, results, time -> touched -> review -> journal
 *                                                       `-> a node's queue -> order
 */
#pragma once

#include "nodes/namenode/cluster/history.h"
#include "nodes/namenode/cluster/records.h"
#include "nodes/namenode/cluster/settings.h"
#include "nodes/namenode/cluster/volume_timers.h"
#include "src/base/clock.h"
#include "src/base/random.h"

/* None of these calls back before it returns. */
typedef struct {
    void *context;
    /* Connects, if need be, and says whether it is connected. Changes go to members_link(). */
    bool (*link)(void *context, const node *target);
    /* Each order ends with node_orders_finish(), unless it is cancelled. */
    void (*send)(void *context, node_order *task);
    void (*cancel)(void *context, node_order *task);
    /* Ends with records_written(), after cluster_map_observe() has been told of what it did. */
    void (*write)(void *context, const record_batch *changes);
    uint64_t (*batch_number)(void *context);
    shoal_status (*live_slots)(void *context, uint64_t volume, arena *memory, bytes *out,
                               shoal_error *error);
} cluster_map_ports;

enum { STUCK_MAX = 8 };

typedef struct {
    uint64_t volume; /* 0 if the entry is free */
    shoal_error why;
} stuck_repair;

typedef struct {
    uint64_t volumes;
    uint64_t short_of_copies;
    uint64_t missing;
    uint64_t repairing;
    uint64_t repairing_bytes;
    uint64_t repaired_bytes; /* since there was last nothing to repair, */
    int64_t idle_us;         /* which was then */
    stuck_repair stuck[STUCK_MAX];
} cluster_map_totals;

struct cluster_map {
    const cluster_settings *settings;
    const char *data_dir;
    cluster_map_ports ports;
    prng random;
    arena scratch; /* cleared after each review */

    int64_t now_us; /* since 1970, but never set back while we run */
    int64_t started_us;
    int64_t stalled_us; /* when we last found that we had been frozen */
    int64_t sweep_us;   /* when to look over the nodes next */
    int64_t balance_us;
    int64_t settling_until_us; /* more nodes are likely to be up by then */
    bool is_takeover;          /* see cluster_options */

    history history;
    record_log log;
    table nodes;
    table volumes;
    table nonmembers;
    table audits;
    size_t up_count;
    size_t late_count;
    bool space_is_short;

    volume_queue touched;
    volume_queue homeless; /* they want a copy, and every node that could take one has one */
    volume_timers timers;
    TAILQ_HEAD(, node) ready;
    TAILQ_HEAD(, open_volume) open_volumes; /* oldest first */
    bool open_volumes_stale;
    cluster_map_totals totals;
};

/* Then give it its stored records with records_load(), and call cluster_map_start(). */
cluster_map *cluster_map_new(const cluster_settings *settings, const char *data_dir,
                             const cluster_map_ports *ports, uint64_t seed, int64_t now_us);

/* Begins a new epoch. */
void cluster_map_start(cluster_map *self);

/* Cancels the orders in flight, frees it and clears the pointer. Accepts a pointer to NULL. */
void cluster_map_destroy(cluster_map **self);

void cluster_map_set_time(cluster_map *self, int64_t now_us);

/* A volume's live set has changed. */
void cluster_map_observe(cluster_map *self, uint64_t volume_id, const live_summary *summary);

/* Does a bounded amount of work, and returns the time at which it has more. */
int64_t cluster_map_step(cluster_map *self);

/* An ID that is never 0 and is below 2^63. */
uint64_t cluster_map_new_id(cluster_map *self);

static inline int64_t us_of_ms(uint64_t time_ms)
{
    return (int64_t)time_ms * US_PER_MS;
}

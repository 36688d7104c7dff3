/* What joins the cluster map to sockets, the store and the clock. Unless a member says otherwise,
 * it belongs to the cluster's thread. */
#pragma once

#include "nodes/namenode/cluster/cluster.h"
#include "nodes/namenode/cluster/cluster_map.h"
#include "nodes/namenode/mirror/mirror.h"
#include "src/net/loop_thread.h"
#include "src/net/rpc.h"

#include <pthread.h>
#include <stdatomic.h>

struct cluster {
    cluster_options options;
    cluster_map *map;
    writer *writer;
    loop *events;
    rpc *calls;
    loop_thread thread;
    int64_t clock_offset_us;

    task turn;
    bool turn_is_due;
    loop_timer alarm;
    task_list waiting;                     /* calls, to serve after the next step */
    TAILQ_HEAD(, disk_adoption) adoptions; /* calls that wait for a DataNode */

    mirror *copy;
    TAILQ_HEAD(, node_order) held_back; /* deletions that wait for that copy, oldest first */
    task stop;
    uint64_t last_batch; /* once it is stopping: what the copy should get first, */
    int64_t stop_by_us;  /* but not after this. 0 until then */

    /* The record batch that the writer has. */
    writer_job job;
    const record_batch *writing;
    size_t applied; /* of its changes; the writer's, while it has the job */
    shoal_error write_failure;
    task written;
    bool starting;

    /* Live sets that have changed. The writer leaves them here and wakes nobody, since it would
     * otherwise do so for every batch of commits. */
    pthread_mutex_t observed_lock;
    table observed;

    /* For any thread. */
    atomic_bool serving;
    atomic_bool space_is_short;
    _Atomic uint64_t copied_batch;
    _Atomic(const char *) refusal;
};

/* To be called before the cluster map is told of any event: sets its clock, and has a step follow.
 */
cluster_map *edge_enter(cluster *self);

/* routes.c */
void edge_serve_waiting(cluster *self);
void edge_abort_calls(cluster *self);

/* storage.c */
shoal_status edge_load(cluster *self, shoal_error *error);
void edge_take_observations(cluster *self);
void edge_write(void *context, const record_batch *changes);
uint64_t edge_batch_number(void *context);
shoal_status edge_live_slots(void *context, uint64_t volume_id, arena *memory, bytes *out,
                             shoal_error *error);

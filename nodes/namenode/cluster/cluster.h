/*
 * The NameNode's cluster half: history, DataNodes, volumes, leases and healing. It runs on a thread
 * of its own, and its records go through the same writer as the names.
 *
 * To start: cluster_open(), the writer (with cluster_observe), cluster_start(), the reactor.
 * To stop: reactor_stop(), cluster_stop(), the writer, cluster_close(), reactor_destroy().
 */
#pragma once

#include "nodes/namenode/cluster/settings.h"
#include "nodes/namenode/live_set.h"
#include "nodes/namenode/writer.h"
#include "src/protocol/lease.h"
#include "src/protocol/status.h"
#include "src/server/service.h"

typedef struct cluster cluster;

typedef struct {
    const cluster_settings *settings; /* outlasts the cluster */
    const char *data_dir;             /* the same; for its free space, and for messages */
    store *store;
    /* Fills `files` and `bytes`, and `write_problem` (in `memory`) if the store cannot be written.
     * Called on a worker. */
    void (*describe)(void *context, arena *memory, cluster_status *status);
    void *context;
    bool is_takeover; /* from a NameNode that was serving, so the DataNodes are running already */
} cluster_options;

/* Loads the cluster's records. */
shoal_status cluster_open(const cluster_options *options, cluster **out, shoal_error *error);
shoal_status cluster_start(cluster *self, writer *changes, shoal_error *error);

/* Answers the calls that it holds and ends its thread. It submits no job after this. */
void cluster_stop(cluster *self);

/* Frees it and clears the pointer, once the writer has finished. Accepts a pointer to NULL. */
void cluster_close(cluster **self);

/* Their context is the cluster. They do their own gating. */
extern const route cluster_routes[];

/* A live_set_observer whose context is the cluster. */
void cluster_observe(void *context, uint64_t volume, const live_summary *summary);

/* ---- For any thread. Each is one atomic load when all is well. ------------------------------- */

/* Whether the namespace may be read or changed, by a client or in the background. Otherwise it is
 * SHOAL_UNAVAILABLE: for a moment after a start, until a DataNode has vouched for this metadata,
 * or for good if one has shown it to be empty or rolled back. */
shoal_status cluster_may_serve(const cluster *self, shoal_error *error);

/* Fixed from cluster_open() on. */
const lease_key *cluster_lease_key(const cluster *self);

/* True while the DataNodes are so full that removed files should be reclaimed before they are due.
 */
bool cluster_space_is_short(const cluster *self);

/* The latest batch that the copy on the DataNodes is known to hold; 0 until one is. */
uint64_t cluster_copied_batch(const cluster *self);

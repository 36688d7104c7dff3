/* What serves a store: the names and the cluster, over one writer. A NameNode without failover runs
 * them for all its life, and one with it for each term that it leads. */
#pragma once

#include "nodes/namenode/cluster/cluster.h"
#include "nodes/namenode/settings.h"

typedef struct halves halves;

typedef struct {
    const namenode_config *settings;
    store *store;
    /* Optional: adds to the status, on a worker. */
    void (*describe)(void *context, arena *memory, cluster_status *status);
    void *context;
    bool is_takeover; /* see cluster_options */
} halves_options;

shoal_status halves_start(const halves_options *options, halves **out, shoal_error *error);

/* Also ends the reactor that serves them. Accepts pointers to NULL. */
void halves_stop(halves **self, reactor **front);

cluster *halves_cluster(const halves *self);
writer *halves_writer(const halves *self);

/* For service_handle(). */
enum { HALVES_TABLES = 3 };
route_table *halves_routes(halves *self);

/* Starts a reactor on the NameNode's address. */
shoal_status halves_listen(const namenode_config *settings, request_handler *handle, void *context,
                           reactor **out, shoal_error *error);

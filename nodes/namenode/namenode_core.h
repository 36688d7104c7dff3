/* What serves a store: the names and the cluster, over one writer. A NameNode without failover runs
 * them for all its life, and one with it for each term that it leads. */
#pragma once

#include "nodes/namenode/cluster/cluster.h"
#include "nodes/namenode/settings.h"

typedef struct namenode_core namenode_core;

typedef struct {
    const namenode_config *settings;
    store *store;
    /* Optional: adds to the status, on a worker. */
    void (*describe)(void *context, arena *memory, cluster_status *status);
    void *context;
    bool is_takeover; /* see cluster_options */
} namenode_core_options;

shoal_status namenode_core_start(const namenode_core_options *options, namenode_core **out,
                                 shoal_error *error);

/* Also ends the reactor that serves them. Accepts pointers to NULL. */
void namenode_core_stop(namenode_core **self, reactor **front);

cluster *namenode_core_cluster(const namenode_core *self);
writer *namenode_core_writer(const namenode_core *self);

/* For service_handle(). */
enum { NAMENODE_CORE_TABLES = 3 };
route_table *namenode_core_routes(namenode_core *self);

/* Starts a reactor on the NameNode's address. */
shoal_status namenode_core_listen(const namenode_config *settings, request_handler *handle,
                                  void *context, reactor **out, shoal_error *error);

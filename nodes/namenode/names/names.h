/*
 * The NameNode's namespace half: serves src/protocol/names.h, and reclaims in the background.
 *
 * To stop: reactor_stop(), names_stop(), the writer, names_destroy().
 */
#pragma once

#include "nodes/namenode/cluster/cluster.h"
#include "nodes/namenode/names/settings.h"

typedef struct names names;

/* All of these outlast it. */
typedef struct {
    const names_settings *settings;
    store *store;
    writer *writer;
    const cluster *cluster;
} names_options;

/* Sets `*out` even if it fails. */
shoal_status names_start(const names_options *options, names **out, shoal_error *error);

/* Ends the background work. */
void names_stop(names *self);

/* Frees it and clears the pointer. Accepts a pointer to NULL. */
void names_destroy(names **self);

/* Their context is the `names`. */
extern const route names_routes[];

/* As cluster_options describes. */
void names_describe(names *self, arena *memory, cluster_status *status);

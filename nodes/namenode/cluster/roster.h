/*
 * The DataNodes that the cluster knows, and whether each is up.
 *
 * A node goes down when its connection breaks, it misses heartbeats or it ignores a ping. It must
 * then register again, so that what we believe about its replicas never outlives a gap.
 */
#pragma once

#include "nodes/namenode/cluster/atlas.h"

typedef struct {
    bytes name;
    bytes address;
    bytes rack;
    bytes host;
    bytes key;
} node_label;

node *roster_first(const atlas *map);
node *roster_next(const node *member);

#define EACH_NODE(member, map) \
    for (node * (member) = roster_first(map); (member); (member) = roster_next(member))

node *roster_find(const atlas *map, uint64_t id);
node *roster_named(const atlas *map, bytes name);

node *roster_add(atlas *map, uint64_t id, const node_label *label);
node_label roster_label(const node *member);

/* False if nothing changed. */
bool roster_relabel(node *member, const node_label *label);

/* Frees a node that has no errand, and its replicas. */
void roster_remove(atlas *map, node *member);

void roster_start(atlas *map);
void roster_registered(atlas *map, node *member);
void roster_lose(atlas *map, node *member, const char *why);

/* The connection to `address` has been made or has broken. */
void roster_link(atlas *map, const char *address, bool linked);

/* Applies the time limits. */
void roster_sweep(atlas *map);

/* Does not count `time_us` against any node. */
void roster_excuse(atlas *map, int64_t time_us);

/* Whether it is worth waiting a moment for more nodes, rather than making do with fewer copies. */
bool roster_is_settling(const atlas *map);

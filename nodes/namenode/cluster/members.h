/*
 * The DataNodes that the cluster knows, and whether each is up.
 *
 * A node goes down when its connection breaks, it misses heartbeats or it ignores a ping. It must
 * then register again, so that what we believe about its replicas never outlives a gap.
 */
#pragma once

#include "nodes/namenode/cluster/cluster_map.h"

typedef struct {
    bytes name;
    bytes address;
    bytes rack;
    bytes host;
    bytes key;
} node_label;

node *members_first(const cluster_map *map);
node *members_next(const node *member);

#define EACH_NODE(member, map) \
    for (node * (member) = members_first(map); (member); (member) = members_next(member))

node *members_find(const cluster_map *map, uint64_t id);
node *members_named(const cluster_map *map, bytes name);

node *members_add(cluster_map *map, uint64_t id, const node_label *label);
node_label members_label(const node *member);

/* False if nothing changed. */
bool members_relabel(node *member, const node_label *label);

/* Frees a node that has no order, and its replicas. */
void members_remove(cluster_map *map, node *member);

void members_start(cluster_map *map);
void members_registered(cluster_map *map, node *member);
void members_lose(cluster_map *map, node *member, const char *why);

/* The connection to `address` has been made or has broken. */
void members_link(cluster_map *map, const char *address, bool linked);

/* Applies the time limits. */
void members_sweep(cluster_map *map);

/* Does not count `time_us` against any node. */
void members_excuse(cluster_map *map, int64_t time_us);

/* Whether it is worth waiting a moment for more nodes, rather than making do with fewer copies. */
bool members_is_settling(const cluster_map *map);

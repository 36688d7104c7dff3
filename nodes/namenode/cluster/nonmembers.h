/* Servers that the status lists but the cluster keeps no record of: brokers, and DataNodes that are
 * refused. */
#pragma once

#include "nodes/namenode/cluster/members.h"
#include "src/protocol/status.h"

typedef struct {
    table_entry entry;
    char *key; /* its kind, address and name */
    char *name;
    char *address;
    public_key public_key;
    char *refusal; /* NULL for a broker */
    int64_t heard_us;
} nonmember;

nonmember *nonmembers_first(const cluster_map *map);
nonmember *nonmembers_next(const nonmember *server);

#define EACH_NONMEMBER(server, map) \
    for (nonmember * (server) = nonmembers_first(map); (server); (server) = nonmembers_next(server))

/* Refuses a name or an address that no server could have. */
shoal_status nonmembers_check_label(const node_label *label, shoal_error *error);

shoal_status nonmembers_announce(cluster_map *map, const announce_item *item, const public_key *key,
                                 shoal_error *error);

void nonmembers_refuse(cluster_map *map, const node_label *label, const shoal_error *why);

/* The DataNode is refused no longer. */
void nonmembers_admit(cluster_map *map, const node_label *label);

/* Removes those of that name that are not running. False if there were none. */
bool nonmembers_forget(cluster_map *map, bytes name);

/* Removes those that have been silent for too long at `now_us`. */
void nonmembers_expire(cluster_map *map, int64_t now_us);

bool nonmember_is_up(const cluster_map *map, const nonmember *server);

/* Servers that the status lists but the cluster keeps no record of: brokers, and DataNodes that are
 * refused. */
#pragma once

#include "nodes/namenode/cluster/roster.h"
#include "src/protocol/status.h"

typedef struct {
    table_entry entry;
    char *key; /* its kind, address and name */
    char *name;
    char *address;
    public_key public_key;
    char *refusal; /* NULL for a broker */
    int64_t heard_us;
} guest;

guest *guests_first(const atlas *map);
guest *guests_next(const guest *visitor);

#define EACH_GUEST(visitor, map) \
    for (guest * (visitor) = guests_first(map); (visitor); (visitor) = guests_next(visitor))

/* Refuses a name or an address that no server could have. */
shoal_status guests_check_label(const node_label *label, shoal_error *error);

shoal_status guests_announce(atlas *map, const announce_item *item, const public_key *key,
                             shoal_error *error);

void guests_refuse(atlas *map, const node_label *label, const shoal_error *why);

/* The DataNode is refused no longer. */
void guests_admit(atlas *map, const node_label *label);

/* Removes those of that name that are not running. False if there were none. */
bool guests_forget(atlas *map, bytes name);

/* Removes those that have been silent for too long at `now_us`. */
void guests_expire(atlas *map, int64_t now_us);

bool guest_is_up(const atlas *map, const guest *visitor);

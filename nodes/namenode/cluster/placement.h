/* Which node gets a replica: one on the least used rack, then the least used host, and among those
 * a random one, by free space. */
#pragma once

#include "nodes/namenode/cluster/cluster_map.h"

/* A node needs this much room to be given an open volume. */
enum { PLACEMENT_ROOM_MIN = 2 * CHUNK_MAX };

typedef struct {
    node *items[LISTED_MAX];
    size_t count;
} node_set;

void node_set_add(node_set *self, node *member);
bool node_set_has(const node_set *self, const node *member);

typedef struct {
    node_set beside;        /* the nodes of the volume's other copies */
    node_set avoid;         /* hold no copy that counts, but are not to be chosen */
    const volume *existing; /* nor is any node that has a replica of this; may be NULL */
    uint64_t size_bytes;
} placement_request;

/* Whether it is up, is not draining, and has a disk. */
bool placement_may_use(const node *member);

uint64_t placement_unpromised_bytes(const node *member);

/* The largest new replica that it has space for. */
uint64_t placement_room(const node *member);

/* NULL if there is none. Then `*crowded` says whether more space would help. */
node *placement_choose(cluster_map *map, const placement_request *request, bool *crowded);

/* How many nodes would suit the request, counting up to `replicas`. */
uint32_t placement_width(const cluster_map *map, const placement_request *request);

/* How much a copy on `member` would have in common with those on `others`. Lower is safer. */
unsigned placement_overlap(const node *member, const node_set *others);

/* The share of its space that its replicas' live bytes take, if it had `more_bytes` of them. */
double placement_load(const node *member, int64_t more_bytes);

bool placement_space_is_short(const cluster_map *map);

/* Who this node is in its cluster, and whose word it takes. Any thread. */
#pragma once

#include "nodes/datanode/identity.h"
#include "src/protocol/lease.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t registered;
    standing standing;
    uint64_t epoch; /* that this process is registered with; 0 until it is */
    bool registering;
    lease_key key;
} membership;

void membership_init(membership *self);
void membership_free(membership *self);

standing membership_standing(membership *self);

/* Takes in what a data folder remembers. SHOAL_INVALID if that is another node's folder. */
shoal_status membership_recall(membership *self, const standing *stored, shoal_error *error);

/* Until the next renewal, an order from another epoch waits a moment before it is refused. */
void membership_begin_registering(membership *self);

/* Takes in the answer to a heartbeat. SHOAL_INVALID if it is from another cluster. */
shoal_status membership_renew(membership *self, const heartbeat_result *answer, shoal_error *error);

/* SHOAL_UNAVAILABLE unless the order is for this node and from the epoch that it is registered
 * with. Otherwise its moment becomes part of the standing. */
shoal_status membership_accept(membership *self, const order *given, shoal_error *error);

/* False until the node has registered. */
bool membership_lease_key(membership *self, lease_key *out);

#include "nodes/datanode/membership.h"

#include "src/base/clock.h"
#include "src/base/thread.h"

#include <inttypes.h>

/* An order travels on another connection, so it can overtake the answer that registers us. */
#define OVERTAKING_US (200 * US_PER_MS)

void membership_init(membership *self)
{
    *self = (membership){0};
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->registered, NULL);
}

void membership_free(membership *self)
{
    pthread_mutex_destroy(&self->lock);
    pthread_cond_destroy(&self->registered);
}

standing membership_standing(membership *self)
{
    pthread_mutex_lock(&self->lock);
    standing now = self->standing;
    pthread_mutex_unlock(&self->lock);
    return now;
}

shoal_status membership_recall(membership *self, const standing *stored, shoal_error *error)
{
    pthread_mutex_lock(&self->lock);
    standing *own = &self->standing;
    bool ours =
        own->node == 0 || (own->node == stored->node && own->seen.cluster == stored->seen.cluster);
    if (ours && self->epoch != 0)
        own->sequence = MAX(own->sequence, stored->sequence) + 1; /* we have heard newer since */
    else if (ours && stored->sequence >= own->sequence)
        *own = *stored;
    pthread_mutex_unlock(&self->lock);
    return ours ? SHOAL_OK : error_set(error, SHOAL_INVALID, "it belongs to another DataNode");
}

static void advance(standing *own, history_mark now)
{
    if (now.epoch == own->seen.epoch && now.batch <= own->seen.batch)
        return;
    own->seen = now;
    own->sequence++;
}

void membership_begin_registering(membership *self)
{
    pthread_mutex_lock(&self->lock);
    self->registering = true;
    pthread_mutex_unlock(&self->lock);
}

shoal_status membership_renew(membership *self, const heartbeat_result *answer, shoal_error *error)
{
    if (answer->lease_key.size != LEASE_KEY_SIZE)
        return error_set(error, SHOAL_INVALID, "its answer has no key for leases");
    pthread_mutex_lock(&self->lock);
    uint64_t cluster = self->standing.seen.cluster;
    bool ours = cluster == 0 || cluster == answer->now.cluster;
    if (ours) {
        if (self->standing.node == 0)
            self->standing.node = answer->node;
        advance(&self->standing, answer->now);
        self->epoch = answer->now.epoch;
        self->registering = false;
        memcpy(self->key.bytes, answer->lease_key.data, LEASE_KEY_SIZE);
        pthread_cond_broadcast(&self->registered);
    }
    pthread_mutex_unlock(&self->lock);
    if (!ours)
        return error_set(error, SHOAL_INVALID,
                         "it serves cluster %016" PRIx64 ", and this node is in %016" PRIx64,
                         answer->now.cluster, cluster);
    return SHOAL_OK;
}

shoal_status membership_accept(membership *self, const order *given, shoal_error *error)
{
    int64_t deadline_us = clock_now_us() + OVERTAKING_US;
    pthread_mutex_lock(&self->lock);
    while (self->registering && self->epoch != given->now.epoch &&
           thread_wait_until(&self->registered, &self->lock, deadline_us))
        continue;
    bool current = self->epoch != 0 && self->epoch == given->now.epoch &&
                   self->standing.seen.cluster == given->now.cluster;
    bool ours = self->standing.node == given->node;
    if (current && ours)
        advance(&self->standing, given->now);
    pthread_mutex_unlock(&self->lock);
    if (!current)
        return error_set(error, SHOAL_UNAVAILABLE,
                         "this node is not registered with the NameNode that gave the order");
    return ours ? SHOAL_OK : error_set(error, SHOAL_UNAVAILABLE, "the order is for another node");
}

bool membership_lease_key(membership *self, lease_key *out)
{
    pthread_mutex_lock(&self->lock);
    *out = self->key;
    bool known = self->epoch != 0;
    pthread_mutex_unlock(&self->lock);
    return known;
}

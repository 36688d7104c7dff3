/*
 * A NameNode that does not lead: it applies the journal to its store, starts again from the copy on
 * the DataNodes when the journal no longer reaches back to it, and bids once the leader is silent.
 *
 * It follows only a journal that continues its own store. With any other, it changes nothing and
 * says why. One thread uses it.
 */
#pragma once

#include "nodes/namenode/failover/registry.h"
#include "nodes/namenode/failover/term.h"
#include "nodes/namenode/store.h"
#include "src/base/ticker.h"
#include "src/net/address.h"

/* Lives inside its owner, who fills in the first group. */
typedef struct {
    const namenode_config *settings;
    etcd_link *link;
    registry *namenodes;
    const atomic_bool *stopping;
    uint64_t process;

    store *store; /* NULL while it is damaged. Only a step replaces it */

    /* What the latest step found. */
    char leader[ADDRESS_MAX + 1]; /* empty unless another NameNode seems to lead */
    bool is_behind;               /* so the next step should follow at once */
    position head;
    bool has_seen_a_pulse; /* in any step: the cluster has been running */

    /* Private. */
    shoal_error damage;
    uint64_t further_batches; /* that a step asks for, after the next one */
    int64_t pulse_revision;
    int64_t pulse_seen_us;
} standby;

/* Opens the store. One that is damaged is no failure, since a step will replace it. */
shoal_status standby_open(standby *self, shoal_error *error);

uint64_t standby_batch_number(const standby *self);

/* Looks at etcd once. `*won` is NULL unless it now leads, with its store at `head`. */
shoal_status standby_step(standby *self, term **won, shoal_error *error);

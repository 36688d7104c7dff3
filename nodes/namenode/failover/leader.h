/* A NameNode for the length of one term: it serves as one without failover does, with etcd as its
 * journal, and only while the term holds. One thread uses it. */
#pragma once

#include "nodes/namenode/failover/refusals.h"
#include "nodes/namenode/failover/registry.h"
#include "nodes/namenode/failover/term.h"
#include "nodes/namenode/store.h"

typedef struct leader leader;

typedef struct {
    const namenode_config *settings;
    store *store;
    position head; /* where both the store and the journal are */
    term *office;  /* the leader's from here on, even if it fails to start */
    const etcd_link *link;
    registry *namenodes;
    refusals *refusals;
    bool is_takeover; /* another NameNode has led while this process ran */
} leader_options;

/* Listens on the NameNode's address. */
shoal_status leader_start(const leader_options *options, leader **out, shoal_error *error);

/* Finishes the changes in progress, if it still may, and resigns. Accepts a pointer to NULL. */
void leader_stop(leader **self);

/* Does the chores that are due. False once the term has ended, or another should lead. */
bool leader_step(leader *self);

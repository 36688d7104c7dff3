/*
 * One spell of leadership, from winning it to losing it.
 *
 * The leader rewrites its pulse, on condition that it is still the leader. A standby takes over on
 * condition that the pulse is the one that it first saw `failover_after` ago. So from when a pulse
 * was sent, nobody else can lead for that long, and no clock is compared with another.
 *
 * The pulse has a thread of its own, which would go on for ever over a disk that hangs. So a term
 * also ends unless the leader keeps saying that it works.
 *
 * etcd's own leases are not used. They are renewed without a quorum, so they cannot vouch for a
 * read, and they start afresh whenever etcd elects a leader, which would add to every takeover.
 */
#pragma once

#include "nodes/namenode/failover/layout.h"

typedef struct term term;

/* A NameNode that gets nothing done for this many terms is taken to hang. */
enum { STUCK_TERMS = 3 };

typedef struct {
    const failover_settings *settings;
    const char *address;
    uint64_t process;
    int64_t pulse_revision; /* that has been still for long enough, or 0 if there is none */
    int64_t head_revision;  /* 0 starts a journal */
    position head;          /* where the bidder's store is */
    members_record members;
} term_bid;

/* SHOAL_CHANGED if the pulse or the head is no longer as in the bid. */
shoal_status term_win(const term_bid *bid, etcd_link *link, term **out, shoal_error *error);

/* Lets a standby take over at once, if the term still holds. Nothing may be served after this.
 * Accepts a pointer to NULL. */
void term_destroy(term **self);

/* ---- For any thread -------------------------------------------------------------------------- */

/* Whether nobody else can have taken over yet. Once false, it stays so. An etcd_persistence. */
bool term_holds(void *self);

/* Keeps the pulse going for another STUCK_TERMS. A new term has longer, for the leader to start. */
void term_note_progress(term *self);

/* Ends it, and logs why, unless it had ended. */
void term_end(term *self, const char *reason);

/* Makes the transaction depend on this being the latest term. */
void term_fence(const term *self, etcd_transaction *change);

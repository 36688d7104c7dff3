/*
 * A client's supply of slots to write into. The first lease is just what is needed; later ones
 * follow use, and are fetched before the one in hand runs out. It belongs to the client's thread.
 */
#pragma once

#include "client/lib/datanode_link.h"
#include "client/lib/query.h"
#include "src/protocol/chunks.h"
#include "src/protocol/lease.h"
#include "src/protocol/names.h"
#include "src/protocol/placement.h"

enum { AVOID_MAX = 16 }; /* volumes, and nodes, in one request for a lease */

typedef struct {
    uint8_t token[LEASE_TOKEN_SIZE];
    uint64_t volume;
    datanode_link *replicas[REPLICAS_MAX];
    size_t replica_count;
    size_t head; /* the replica that is asked to forward */

    /* Private. */
    size_t references;
    uint32_t next_slot;
    uint32_t slots_used;
    uint32_t slots_left;
    uint64_t bytes_used;
    uint64_t bytes_left;
    int64_t fresh_until_us;
    bool followed; /* the next lease has been asked for */
    bool retired;
} held_lease;

void held_lease_release(held_lease *self);

/* Lives inside its owner, and starts as zero. */
typedef struct slot_request slot_request;
struct slot_request {
    uint64_t size;
    /* Gives slots for the first chunks of `size` and a reference to their lease, or else fails. */
    void (*done)(slot_request *self, held_lease *from, extent slots, const shoal_error *error);

    bool waiting;
    TAILQ_ENTRY(slot_request) link;
};

typedef struct {
    shoal *client;
    held_lease *current;
    held_lease *next;
    uint64_t fetched;
    uint32_t expected_slots; /* what the next lease should hold, going by the last one's use */
    uint64_t expected_bytes;

    TAILQ_HEAD(, slot_request) waiting;
    bool serving;

    task deferred;
    bool ask_deferred;
    query asking;
    lease_item item;
    bytes avoid_nodes[AVOID_MAX];
    uint64_t avoid_volumes[AVOID_MAX]; /* those that failed since the last lease arrived */
    size_t avoid_count;
} lease_supply;

void lease_supply_init(lease_supply *self, shoal *client);
void lease_supply_free(lease_supply *self);

/* Requests are served in order. Success may be reported before this returns; failure never is. */
void lease_supply_take(lease_supply *self, slot_request *request);
void lease_supply_cancel(lease_supply *self, slot_request *request); /* waiting or not */

/* Hands out no more of that volume's slots. */
void lease_supply_retire(lease_supply *self, held_lease *ended);

/* The same after a failed write, which the next request for a lease will mention. */
void lease_supply_report(lease_supply *self, held_lease *failed);

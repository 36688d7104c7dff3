/*
 * What the NameNode knows of its DataNodes and volumes. cluster_map.h says how it is driven.
 *
 * A replica is on two lists, its volume's and its node's, so an event costs time for the volumes
 * that it concerns and no others. Each volume then waits in one queue at most, and for one time.
 */
#pragma once

#include "nodes/namenode/live_set.h"
#include "src/base/table.h"
#include "src/net/keys.h"
#include "src/protocol/chunks.h"
#include "src/protocol/control.h"

#include <sys/queue.h>

#define NEVER INT64_MAX

enum { LISTED_MAX = 2 * REPLICAS_MAX }; /* replicas in one volume's record */

typedef struct cluster_map cluster_map;
typedef struct node_order node_order;
typedef struct node node;
typedef struct replica replica;
typedef struct volume volume;

typedef TAILQ_HEAD(volume_queue, volume) volume_queue;

/* The order in which a node does what it is asked. */
typedef enum {
    PRIORITY_QUICK, /* reads no chunks: seal, drop, check an index */
    PRIORITY_LAST_COPY,
    PRIORITY_SHORT, /* of copies */
    PRIORITY_ASKED, /* by an operator or a complaint */
    PRIORITY_TIDY,  /* compaction and rebalancing */
    PRIORITY_SCRUB,
    PRIORITY_COUNT,
} priority;

/* Each has its own limit on a node, so that slow work never holds up a more pressing kind. */
typedef enum { LANE_QUICK, LANE_REPAIR, LANE_BACKGROUND, LANE_COUNT } lane;

struct node {
    table_entry entry;
    uint64_t id;

    /* Stored. */
    char *name;
    char *address;
    char *rack;
    char *host;
    public_key key;
    bool draining;
    buffer folders;               /* the paths at which it has had a disk, each with a terminator */
    uint64_t checked_incarnation; /* the last whose replicas were all checked */

    /* From its heartbeats. The sizes cover the disks that are in service. */
    uint64_t incarnation;
    uint64_t total_bytes;
    uint64_t free_bytes;
    uint64_t used_bytes;
    uint64_t largest_free_bytes; /* on one disk */
    uint64_t disk_set;           /* changes when the set of disks does */
    uint32_t disks;
    uint32_t fullest_disk_percent;
    buffer disk_problems; /* sentences, each with a terminator */
    int64_t heard_us;

    bool registering;
    bool registered;
    bool linked; /* we have a connection to it */
    bool up;     /* registered and linked */
    bool late;   /* not up since we started, which was only a moment ago */
    bool dead;   /* its copies are being made again elsewhere */
    int64_t up_since_us;
    int64_t down_since_us;    /* when not up */
    int64_t shunned_until_us; /* it failed to open a volume, and gets none until then */

    uint64_t rack_hash;
    uint64_t host_hash;
    uint64_t held_bytes;     /* live bytes of the replicas that are meant to stay here */
    uint64_t promised_bytes; /* to replicas that have yet to be filled */
    size_t replica_count;
    size_t unchecked_count; /* of those that were whole before it restarted */
    size_t arriving_count;  /* of those that are yet to be copied here */
    TAILQ_HEAD(, replica) replicas;

    volume_queue waiting[PRIORITY_COUNT];
    uint32_t busy[LANE_COUNT];
    TAILQ_HEAD(, node_order) orders;
    bool probing;
    bool ready; /* in the cluster map's list of nodes that may have an order to start */
    TAILQ_ENTRY(node) ready_link;
};

typedef enum {
    REPLICA_ABSENT,    /* not on the node's disks: yet to be made, or lost */
    REPLICA_UNCHECKED, /* there, but not compared with the live set */
    REPLICA_PARTIAL,   /* lacks the slots in `missing` */
    REPLICA_WHOLE,     /* the only kind that counts, and only while its node is up */
} replica_state;

/* Why its chunks should all be read, in rising order of urgency. */
typedef enum { VERIFY_NO, VERIFY_SCRUB, VERIFY_NOW } verify_need;

struct replica {
    uint64_t id;
    volume *volume;
    node *node;
    replica *next; /* of the volume's */
    TAILQ_ENTRY(replica) node_link;
    node_order *order; /* the order about it that is in flight */

    uint64_t disk;
    uint64_t chunk_bytes;
    uint32_t chunks;
    uint32_t held_bytes; /* its part of the node's two sums */
    uint32_t promised_bytes;
    bytes missing; /* owned */
    int64_t verified_us;
    int64_t retry_us;
    uint8_t failures; /* orders that have failed, in a row */
    uint8_t rounds;   /* mends that have not made it whole, in a row */
    uint8_t state;    /* a replica_state */
    uint8_t verify;   /* a verify_need */

    bool listed;  /* stored. One that is not is a stray: it is read from until it can be dropped */
    bool suspect; /* stored: it is not whole until all of it has been read */
    bool open;
    bool lost;    /* it is absent, but its file may yet come back with its disk */
    bool faulty;  /* the last order to fail did so on its disk */
    bool leaving; /* rebalancing is making its successor */
    bool unseen;  /* so far in its node's registration */
};

typedef enum {
    VOLUME_OPENING,
    VOLUME_OPEN,
    VOLUME_RETIRED, /* grants no more leases, and is sealed when they have ended */
    VOLUME_SEALED,
    VOLUME_GONE, /* has no record, and is remembered only until its strays are dropped */
} volume_state;

/* The part of a volume that lasts until it is sealed. None of it is stored: a volume grants leases
 * only in the epoch that opened it, so a slot cannot be granted twice and a lease costs no sync. */
typedef struct open_volume {
    TAILQ_ENTRY(open_volume) link;
    volume *volume;
    uint32_t width; /* how many replicas it has */
    uint32_t slots;
    uint32_t granted_slots;
    uint64_t size_bytes;
    uint64_t granted_bytes;
    int64_t leased_until_us;
    int64_t spared_until_us; /* it is narrow at a client's request: let that client use it */
} open_volume;

/* How a volume counts in the status. */
typedef struct {
    bool exists;
    bool short_of_copies;
    bool missing;
    bool repairing;
    uint32_t bytes;
} volume_condition;

struct volume {
    table_entry entry;
    uint64_t id;
    replica *replicas; /* for an open volume, in the order that leases list them */
    open_volume *while_open;
    live_summary live;
    int64_t scrubbed_us; /* stored */
    int64_t live_changed_us;
    int64_t wasteful_since_us; /* 0 if it is not */
    uint32_t mended_chunks;
    volume_condition condition;
    uint8_t state; /* a volume_state */
    bool scrubbing;
    bool dirty;  /* its record has changed */
    bool saving; /* its record is on the way to the journal */

    volume_queue *queue;
    TAILQ_ENTRY(volume) queue_link;
    size_t timer_position; /* from 1; 0 if it waits for no time */
};

#define EACH_REPLICA(copy, of) \
    for (replica * (copy) = (of)->replicas; (copy); (copy) = (copy)->next)

static inline peer node_peer(const node *self)
{
    return (peer){bytes_of(self->address), public_key_bytes(&self->key)};
}

static inline bool replica_is_readable(const replica *self)
{
    return self->node->up && self->state != REPLICA_ABSENT;
}

static inline bool replica_counts(const replica *self)
{
    return self->listed && self->node->up && self->state == REPLICA_WHOLE;
}

/* No order about a volume is sent unless its record is durable. */
static inline bool volume_is_saved(const volume *self)
{
    return !self->dirty && !self->saving;
}

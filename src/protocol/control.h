/* What passes between the NameNode and the DataNodes: heartbeats one way, orders the other. */
#pragma once

#include "src/protocol/common.h"

/* A moment in a cluster's history: a start of the NameNode, and a durable batch. */
typedef struct {
    uint64_t cluster; /* 0 from a DataNode that has never joined one */
    uint64_t epoch;
    uint64_t batch;
} history_mark;

extern const wire_schema history_mark_schema;

/* ---- Heartbeats ------------------------------------------------------------------------------ */

enum { HEARTBEAT_REPLICAS_MAX = 8192 };

typedef struct {
    uint64_t id; /* 0 for a folder that has lost its identity */
    bytes path;
    bytes problem; /* absent while the disk is in service; its replicas are gone otherwise */
    uint64_t total_bytes;
    uint64_t free_bytes; /* for new volumes: the reserve for compaction is already taken off */
    uint64_t used_bytes;
    bool blank; /* it has no identity and no volumes */
    history_mark
        seen; /* what it remembered when it was opened, until a NameNode has accepted that */
} disk_report;

typedef struct {
    uint64_t volume;
    uint64_t replica;
    uint64_t disk;
    uint64_t stored_bytes; /* the volume file's size */
    uint64_t chunk_bytes;  /* of the chunks in it, live or not */
    uint32_t chunks;
    bool open;    /* takes writes. False after a seal, a restart or a failed write */
    bool damaged; /* something has failed a check, and no mend has since made it whole */
    bool gone;
} replica_report;

/*
 * A DataNode has one heartbeat in flight at a time, and sends one at once when a replica appears,
 * closes, goes or is damaged. It registers by reporting every replica, over as many heartbeats as
 * that takes; after that it reports those that changed. If a heartbeat fails it registers again.
 */
typedef struct {
    uint64_t node;        /* kept in the data folders; with 0 it is known by its name */
    uint64_t incarnation; /* random for each start of the process */
    bytes name;
    bytes address;
    bytes rack;
    bytes host;
    history_mark seen; /* the latest that this node has been told of */
    bool first;        /* begins a registration */
    bool more;         /* the registration goes on in the next heartbeat */
    ARRAY_OF(disk_report) disks;
    ARRAY_OF(replica_report) replicas;
} heartbeat_item;

/* STATUS_EXPIRED asks the node to register; any other failure says why it is refused. */
typedef struct {
    history_mark now;
    bytes lease_key;
    uint64_t interval_ms;
    uint64_t node;   /* for one that has no ID yet, or has lost it */
    text_list adopt; /* blank folders that were never disks: give each an identity, and register */
} heartbeat_result;

extern const operation op_heartbeat;

/* ---- Orders ---------------------------------------------------------------------------------- */

/*
 * The first field of every order. A DataNode obeys only an order that names it and comes from the
 * epoch that it is registered with (SHOAL_UNAVAILABLE otherwise), and before it makes or deletes
 * anything it durably remembers `now`. Every order can be repeated safely.
 */
typedef struct {
    history_mark now;
    uint64_t node;
    uint64_t volume;
    uint64_t replica;
} order;

extern const wire_schema order_schema;

/* Makes an empty, open replica, on a disk of the node's choice. */
typedef struct {
    order order;
    uint64_t size_bytes; /* leases will cover no more than this of chunks, */
    uint32_t slots;      /* in no more slots than this */
    peer_list replicas;  /* for forwarding; in the order that leases list them */
    uint32_t position;   /* of this node among them */
} open_item;

extern const operation op_open; /* open_item -> replica_report */
extern const operation op_seal; /* order -> replica_report */
extern const operation op_drop; /* order -> empty. Success if no replica has that ID */

/*
 * Makes a replica of a sealed volume hold every live slot, fetching what it lacks from whichever
 * source has it. That one job is the check of a returning replica, repair, scrub and compaction.
 * It is answered when it is done. SHOAL_EXISTS if the node has another replica of the volume.
 */
typedef struct {
    order order;
    bytes live; /* a bitmap of the slots that files use */
    uint64_t live_bytes;
    peer_list sources;
    bool create;  /* start from nothing if there is no such replica; SHOAL_NOT_FOUND otherwise */
    bool verify;  /* read and check every live chunk, rather than only the index */
    bool compact; /* give back the space of the other slots */
    bool urgent;  /* do not slow down for clients */
} mend_item;

typedef struct {
    replica_report replica;
    uint32_t fetched_chunks;
    uint64_t fetched_bytes;
    bytes missing;        /* a bitmap of the live slots that it still lacks; absent if none */
    bool sources_replied; /* every source was asked for those, and said that it lacks them too */
} mend_result;

extern const operation op_mend;

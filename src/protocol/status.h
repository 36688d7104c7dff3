/* The NameNode's account of the cluster, from which a client works out its health. */
#pragma once

#include "src/protocol/common.h"

typedef struct {
    bytes name;
    bytes role;  /* "namenode", "datanode" or "broker" */
    bytes state; /* "up", "down", "dead", "draining", "drained" or "refused" */
    peer peer;
    bytes rack;
    uint64_t total_bytes;
    uint64_t free_bytes;
    uint64_t used_bytes;
    uint32_t fullest_disk_percent;
    uint64_t volumes;
    uint64_t silent_ms;   /* since the NameNode last heard from it */
    text_list problems;   /* a sentence for each failed disk, or why the node is refused */
    bytes duty;           /* with failover, a NameNode's: "leader" or "standby" */
    uint64_t lag_batches; /* how far a standby is behind */
} node_status;

typedef struct {
    bytes refusal;       /* present if the NameNode serves nothing: why, and how to recover */
    bytes write_problem; /* present if a put would fail now: why */
    uint32_t replicas;
    uint32_t write_copies; /* how many a put would get now */
    uint64_t files;
    uint64_t bytes;
    uint64_t volumes;
    uint64_t under_replicated; /* volumes that hold data and have too few good copies up */
    uint64_t missing;          /* volumes with chunks that no node that is up can serve */
    uint64_t repair_volumes;   /* work that is under way or due now */
    uint64_t repair_bytes;
    uint64_t repair_bytes_per_s;
    text_list stuck; /* a sentence for each of the first few repairs that keep failing */
    ARRAY_OF(node_status) nodes;
    uint64_t trash_files;
    uint64_t trash_bytes;
    bytes failover_problem;   /* present if a takeover would fail now, or soon: why */
    uint32_t metadata_copies; /* on DataNodes that are up, and complete */
    uint64_t metadata_lag_ms; /* the age of the oldest change that they lack; 0 if there is none */
    bytes metadata_problem;   /* present once that lag is too long: why */
    bool reclaim_paused;      /* since a recovery, until `shoal reclaim resume` */
} cluster_status;

extern const operation op_status; /* empty -> cluster_status */

/* A broker says every second that it is there, so that status can list it. */
typedef struct {
    bytes name;
    bytes address;
    bool leaving; /* it is stopping cleanly: forget it */
} announce_item;

extern const operation op_announce; /* announce_item -> empty */

/* From what a poll found to a report. It has no sockets and no clock. */
#pragma once

#include "client/lib/health/report.h"
#include "src/protocol/status.h"

enum { DISK_WARNING_PERCENT = 90 };

typedef struct {
    shoal_status status; /* of our own call to the node; SHOAL_CANCELLED if we made none */
    server_stats stats;
} node_probe;

#define NEVER_HEARD UINT64_MAX /* as a node's `silent_ms` */

typedef struct {
    bytes namenode;           /* the addresses that were asked */
    shoal_error failure;      /* why the NameNode gave no account; SHOAL_OK if it gave one */
    cluster_status cluster;   /* after a failure, only the nodes, as they were last known */
    const node_probe *probes; /* one for each of the nodes */
} health_findings;

/* Whether it is a NameNode without failover, which the NameNode's own answer speaks for. */
static inline bool health_is_lone_namenode(const node_status *node)
{
    return bytes_equal(node->role, bytes_of("namenode")) && !node->duty.data;
}

/* The report points into `findings` and `memory`. */
void health_judge(const health_findings *findings, arena *memory, health_report *report);

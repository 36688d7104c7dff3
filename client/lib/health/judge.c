#include "client/lib/health/judge.h"

#include "client/lib/health/verdict.h"

/* We can see that a node has gone some seconds before the NameNode is sure of it. */
static bytes state_of(const health_findings *findings, const node_status *node,
                      const node_probe *probe)
{
    bool account_is_old = findings->failure.status != SHOAL_OK;
    bool is_namenode = health_is_lone_namenode(node);
    shoal_status heard = account_is_old && is_namenode ? findings->failure.status : probe->status;

    if (bytes_equal(node->state, bytes_of("drained")) ||
        bytes_equal(node->state, bytes_of("refused")))
        return node->state;
    if (heard == SHOAL_TIMEOUT)
        return bytes_of("silent");
    if (heard == SHOAL_UNAVAILABLE || (account_is_old && is_namenode))
        return bytes_of("down");
    if (account_is_old && heard == SHOAL_OK && !bytes_equal(node->state, bytes_of("draining")))
        return bytes_of("up");
    return node->state;
}

static health_node describe_node(const health_findings *findings, size_t index)
{
    const node_status *node = &findings->cluster.nodes.items[index];
    const node_probe *probe = &findings->probes[index];
    health_node out = {
        .name = node->name,
        .role = node->role,
        .address = node->peer.address,
        .state = state_of(findings, node, probe),
        .rack = node->rack,
        .used_bytes = node->used_bytes,
        .free_bytes = node->free_bytes,
        .total_bytes = node->total_bytes,
        .fullest_disk_percent = node->fullest_disk_percent,
        .volumes = node->volumes,
        .problems = node->problems,
    };
    /* Who led when the NameNodes last answered says nothing of now. */
    if (findings->failure.status == SHOAL_OK && !health_node_is_out(&out))
        out.duty = node->duty;
    if (bytes_equal(out.duty, bytes_of("standby")))
        out.lag_batches = health_known(node->lag_batches);
    if (node->silent_ms != NEVER_HEARD)
        out.last_contact_ms = health_known(node->silent_ms);
    if (probe->status == SHOAL_OK) {
        out.version = probe->stats.version;
        out.uptime_ms = health_known(probe->stats.uptime_ms);
        out.requests_per_s = health_known(probe->stats.requests_per_s);
        out.bytes_per_s = health_known(probe->stats.bytes_per_s);
        out.p50_us = health_known(probe->stats.p50_us);
        out.p99_us = health_known(probe->stats.p99_us);
        out.queue_depth = health_known(probe->stats.queue_depth);
    }
    return out;
}

static void describe_totals(const cluster_status *cluster, health_report *report)
{
    report->files = health_known(cluster->files);
    report->bytes = health_known(cluster->bytes);
    report->trash_files = health_known(cluster->trash_files);
    report->trash_bytes = health_known(cluster->trash_bytes);
    report->metadata_copies = health_known(cluster->metadata_copies);
    report->metadata_lag_ms = health_known(cluster->metadata_lag_ms);
    report->reclaim_paused = cluster->reclaim_paused;
    report->replicas = health_known(cluster->replicas);
    report->write_copies = health_known(cluster->write_copies);
    report->volumes = (health_volumes){
        .total = health_known(cluster->volumes),
        .under_replicated = health_known(cluster->under_replicated),
        .missing = health_known(cluster->missing),
    };
    report->repair = (health_repair){
        .volumes = cluster->repair_volumes,
        .bytes = cluster->repair_bytes,
        .bytes_per_s = cluster->repair_bytes_per_s,
        .stuck = cluster->stuck,
    };
    if (cluster->repair_volumes > 0 && cluster->repair_bytes_per_s > 0)
        report->repair.estimate_ms =
            health_known(howmany(cluster->repair_bytes, cluster->repair_bytes_per_s) * 1000);
}

void health_judge(const health_findings *findings, arena *memory, health_report *report)
{
    size_t count = findings->cluster.nodes.count;
    health_node *nodes = arena_new(memory, count * sizeof *nodes);
    for (size_t i = 0; i < count; i++)
        nodes[i] = describe_node(findings, i);
    *report = (health_report){.nodes = {nodes, count}};
    for (size_t i = 0; i < count; i++)
        if (bytes_equal(nodes[i].duty, bytes_of("leader")))
            report->leader = nodes[i].name;

    if (findings->failure.status == SHOAL_OK && !findings->cluster.refusal.data)
        describe_totals(&findings->cluster, report);
    health_give_verdict(findings, memory, report);
}

#include "broker/dashboard/metrics.h"

#include "src/json/convert.h"

#include <stdlib.h>

typedef enum { HOLDS_OPTIONAL, HOLDS_U64, HOLDS_U32, HOLDS_BOOL } holding;

/* A member of the report or of a node. */
typedef struct {
    const char *name;
    size_t offset;
    holding type;
    double per_unit; /* Prometheus wants seconds and ratios */
    const char *help;
} gauge;

#define MEMBER(type, member)                                           \
    offsetof(type, member), _Generic(((type *)0)->member, optional_int \
                                     : HOLDS_OPTIONAL, uint64_t        \
                                     : HOLDS_U64, uint32_t             \
                                     : HOLDS_U32, bool                 \
                                     : HOLDS_BOOL)
#define CLUSTER(member) MEMBER(health_report, member)
#define NODE(member) MEMBER(health_node, member)

/* Known only while the NameNode answers. */
static const gauge cluster_gauges[] = {
    {"shoal_files", CLUSTER(files), 1, "Files stored."},
    {"shoal_stored_bytes", CLUSTER(bytes), 1, "Their bytes, counting one copy."},
    {"shoal_trash_files", CLUSTER(trash_files), 1, "Files in the trash."},
    {"shoal_trash_bytes", CLUSTER(trash_bytes), 1, "Their bytes, counting one copy."},
    {"shoal_replicas", CLUSTER(replicas), 1, "Copies wanted of each file."},
    {"shoal_write_copies", CLUSTER(write_copies), 1, "Copies that a write would get now."},
    {"shoal_volumes", CLUSTER(volumes.total), 1, "Volumes."},
    {"shoal_volumes_under_replicated", CLUSTER(volumes.under_replicated), 1,
     "Volumes with too few good copies up."},
    {"shoal_volumes_missing", CLUSTER(volumes.missing), 1,
     "Volumes with data that cannot be read."},
    {"shoal_repair_volumes", CLUSTER(repair.volumes), 1, "Volumes left to repair."},
    {"shoal_repair_bytes", CLUSTER(repair.bytes), 1, "Bytes left to repair."},
    {"shoal_repair_bytes_per_second", CLUSTER(repair.bytes_per_s), 1, "The speed of repair."},
    {"shoal_metadata_copies", CLUSTER(metadata_copies), 1,
     "DataNodes that hold a copy of the metadata."},
    {"shoal_metadata_lag_seconds", CLUSTER(metadata_lag_ms), 1e3, "How far behind that copy is."},
    {"shoal_reclaim_paused", CLUSTER(reclaim_paused), 1,
     "1 from a recovery until shoal reclaim resume."},
};

static const gauge node_gauges[] = {
    {"shoal_node_last_contact_seconds", NODE(last_contact_ms), 1e3, "Since it was last heard."},
    {"shoal_node_uptime_seconds", NODE(uptime_ms), 1e3, "Since it started."},
    {"shoal_node_requests_per_second", NODE(requests_per_s), 1, "Requests, over the last 2 s."},
    {"shoal_node_bytes_per_second", NODE(bytes_per_s), 1, "Bytes, over the last 2 s."},
    {"shoal_node_latency_p50_seconds", NODE(p50_us), 1e6, "Median latency, over the last 2 s."},
    {"shoal_node_latency_p99_seconds", NODE(p99_us), 1e6, "The 99th percentile of the same."},
    {"shoal_node_queue_depth", NODE(queue_depth), 1, "Messages received and not yet answered."},
};

static const gauge disk_gauges[] = {
    {"shoal_node_free_bytes", NODE(free_bytes), 1, "Disk space left."},
    {"shoal_node_capacity_bytes", NODE(total_bytes), 1, "The size of its disks."},
    {"shoal_node_fullest_disk_ratio", NODE(fullest_disk_percent), 100, "How full, from 0 to 1."},
};

static const gauge datanode_gauges[] = {
    {"shoal_node_used_bytes", NODE(used_bytes), 1, "Disk space that its volumes take."},
    {"shoal_node_volumes", NODE(volumes), 1, "Volumes that it holds."},
};

static const gauge standby_gauges[] = {
    {"shoal_node_lag_batches", NODE(lag_batches), 1, "How far a standby is behind the leader."},
};

/* ---- The format ------------------------------------------------------------------------------ */

static void write_heading(buffer *out, const char *name, const char *help)
{
    buffer_print(out, "# HELP %s %s\n# TYPE %s gauge\n", name, help, name);
}

static void write_label(buffer *out, char before, const char *name, bytes value)
{
    char *text = json_safe_text(value); /* a value must be UTF-8 here too */
    buffer_print(out, "%c%s=\"", before, name);
    for (const char *at = text; *at; at++) {
        if (strchr("\\\"\n", *at))
            buffer_append(out, bytes_of("\\"));
        buffer_append(out, bytes_at(*at == '\n' ? "n" : at, 1));
    }
    buffer_append(out, bytes_of("\""));
    free(text);
}

/* Leaves the braces open. */
static void begin_sample(buffer *out, const char *name, const health_node *node)
{
    buffer_append(out, bytes_of(name));
    write_label(out, '{', "node", node->name);
    write_label(out, ',', "role", node->role);
    write_label(out, ',', "address", node->address);
}

static bool read_gauge(const gauge *self, const void *owner, double *value)
{
    const void *member = (const char *)owner + self->offset;
    const optional_int *optional = member;
    *value = self->type == HOLDS_OPTIONAL ? (double)optional->value
             : self->type == HOLDS_U64    ? (double)*(const uint64_t *)member
             : self->type == HOLDS_U32    ? (double)*(const uint32_t *)member
                                          : (double)*(const bool *)member;
    *value /= self->per_unit;
    return self->type != HOLDS_OPTIONAL || optional->present;
}

/* ---- The cluster ----------------------------------------------------------------------------- */

static void write_cluster(buffer *out, const health_report *report)
{
    write_heading(out, "shoal_health", "1 for the state that shoal status gives, 0 for the rest.");
    for (health_level level = HEALTH_OK; level <= HEALTH_UNREACHABLE; level++)
        buffer_print(out, "shoal_health{state=\"%s\"} %d\n", health_level_name(level),
                     level == health_level_of(report));
    if (!report->files.present)
        return;
    for (const gauge *each = cluster_gauges; each < cluster_gauges + COUNT_OF(cluster_gauges);
         each++) {
        double value;
        write_heading(out, each->name, each->help);
        if (read_gauge(each, report, &value))
            buffer_print(out, "%s %.15g\n", each->name, value);
    }
    write_heading(out, "shoal_repair_stuck", "1 if some repair keeps failing.");
    buffer_print(out, "shoal_repair_stuck %d\n", report->repair.stuck.count > 0);
}

/* ---- Nodes ----------------------------------------------------------------------------------- */

typedef bool node_test(const health_node *node);

static bool is_any(const health_node *node)
{
    (void)node;
    return true;
}

static bool is_up(const health_node *node)
{
    return !health_node_is_out(node) && !bytes_equal(node->state, bytes_of("refused"));
}

static bool has_problem(const health_node *node)
{
    return node->problems.count > 0;
}

static bool has_disks(const health_node *node)
{
    return node->total_bytes > 0;
}

static bool is_datanode(const health_node *node)
{
    return bytes_equal(node->role, bytes_of("datanode"));
}

static bool is_standby(const health_node *node)
{
    return bytes_equal(node->duty, bytes_of("standby"));
}

static void write_node_facts(buffer *out, const health_report *report)
{
    write_heading(out, "shoal_node_info", "Always 1. Its labels describe the node.");
    for (size_t i = 0; i < report->nodes.count; i++) {
        const health_node *node = &report->nodes.items[i];
        begin_sample(out, "shoal_node_info", node);
        write_label(out, ',', "state", node->state);
        write_label(out, ',', "duty", node->duty);
        write_label(out, ',', "rack", node->rack);
        write_label(out, ',', "version", node->version);
        buffer_print(out, "} 1\n");
    }
}

static void write_node_flag(buffer *out, const health_report *report, const char *name,
                            node_test *holds, const char *help)
{
    write_heading(out, name, help);
    for (size_t i = 0; i < report->nodes.count; i++) {
        begin_sample(out, name, &report->nodes.items[i]);
        buffer_print(out, "} %d\n", holds(&report->nodes.items[i]));
    }
}

static void write_node_gauges(buffer *out, const health_report *report, const gauge *gauges,
                              size_t count, node_test *applies)
{
    for (const gauge *each = gauges; each < gauges + count; each++) {
        write_heading(out, each->name, each->help);
        for (size_t i = 0; i < report->nodes.count; i++) {
            const health_node *node = &report->nodes.items[i];
            double value;
            if (!applies(node) || !read_gauge(each, node, &value))
                continue;
            begin_sample(out, each->name, node);
            buffer_print(out, "} %.15g\n", value);
        }
    }
}

void metrics_write(buffer *out, const health_report *report)
{
    write_cluster(out, report);
    write_node_facts(out, report);
    write_node_flag(out, report, "shoal_node_up", is_up,
                    "0 if it is down, dead, silent or refused.");
    write_node_flag(out, report, "shoal_node_problem", has_problem,
                    "1 if it has one, such as a failed disk.");
    write_node_gauges(out, report, node_gauges, COUNT_OF(node_gauges), is_any);
    write_node_gauges(out, report, disk_gauges, COUNT_OF(disk_gauges), has_disks);
    write_node_gauges(out, report, datanode_gauges, COUNT_OF(datanode_gauges), is_datanode);
    write_node_gauges(out, report, standby_gauges, COUNT_OF(standby_gauges), is_standby);
}

#include "client/lib/health/report.h"

static const wire_field node_fields[] = {
    WIRE_FIELD(health_node, name, WIRE_TEXT),
    WIRE_FIELD(health_node, role, WIRE_TEXT),
    WIRE_FIELD(health_node, address, WIRE_TEXT),
    WIRE_FIELD(health_node, state, WIRE_TEXT),
    WIRE_FIELD(health_node, duty, WIRE_TEXT),
    WIRE_FIELD(health_node, lag_batches, WIRE_OPTIONAL_INT),
    WIRE_FIELD(health_node, rack, WIRE_TEXT),
    WIRE_FIELD(health_node, used_bytes, WIRE_U64),
    WIRE_FIELD(health_node, free_bytes, WIRE_U64),
    WIRE_FIELD(health_node, total_bytes, WIRE_U64),
    WIRE_FIELD(health_node, fullest_disk_percent, WIRE_U32),
    WIRE_FIELD(health_node, volumes, WIRE_U64),
    WIRE_FIELD(health_node, last_contact_ms, WIRE_OPTIONAL_INT),
    WIRE_FIELD(health_node, version, WIRE_TEXT),
    WIRE_FIELD(health_node, uptime_ms, WIRE_OPTIONAL_INT),
    WIRE_FIELD(health_node, requests_per_s, WIRE_OPTIONAL_INT),
    WIRE_FIELD(health_node, bytes_per_s, WIRE_OPTIONAL_INT),
    WIRE_FIELD(health_node, p50_us, WIRE_OPTIONAL_INT),
    WIRE_FIELD(health_node, p99_us, WIRE_OPTIONAL_INT),
    WIRE_FIELD(health_node, queue_depth, WIRE_OPTIONAL_INT),
    WIRE_NESTED(health_node, problems, WIRE_LIST, &wire_text),
};
static const wire_schema node_schema = WIRE_SCHEMA(health_node, node_fields);

static const wire_field volumes_fields[] = {
    WIRE_FIELD(health_volumes, total, WIRE_OPTIONAL_INT),
    WIRE_FIELD(health_volumes, under_replicated, WIRE_OPTIONAL_INT),
    WIRE_FIELD(health_volumes, missing, WIRE_OPTIONAL_INT),
};
static const wire_schema volumes_schema = WIRE_SCHEMA(health_volumes, volumes_fields);

static const wire_field repair_fields[] = {
    WIRE_FIELD(health_repair, volumes, WIRE_U64),
    WIRE_FIELD(health_repair, bytes, WIRE_U64),
    WIRE_FIELD(health_repair, bytes_per_s, WIRE_U64),
    WIRE_FIELD(health_repair, estimate_ms, WIRE_OPTIONAL_INT),
    WIRE_NESTED(health_repair, stuck, WIRE_LIST, &wire_text),
};
static const wire_schema repair_schema = WIRE_SCHEMA(health_repair, repair_fields);

static const wire_field report_fields[] = {
    WIRE_FIELD(health_report, health, WIRE_TEXT),
    WIRE_FIELD(health_report, summary, WIRE_TEXT),
    WIRE_FIELD(health_report, advice, WIRE_TEXT),
    WIRE_NESTED(health_report, problems, WIRE_LIST, &wire_text),
    WIRE_FIELD(health_report, files, WIRE_OPTIONAL_INT),
    WIRE_FIELD(health_report, bytes, WIRE_OPTIONAL_INT),
    WIRE_FIELD(health_report, trash_files, WIRE_OPTIONAL_INT),
    WIRE_FIELD(health_report, trash_bytes, WIRE_OPTIONAL_INT),
    WIRE_FIELD(health_report, replicas, WIRE_OPTIONAL_INT),
    WIRE_FIELD(health_report, write_copies, WIRE_OPTIONAL_INT),
    WIRE_NESTED(health_report, volumes, WIRE_STRUCT, &volumes_schema),
    WIRE_NESTED(health_report, repair, WIRE_STRUCT, &repair_schema),
    WIRE_FIELD(health_report, leader, WIRE_TEXT),
    WIRE_FIELD(health_report, metadata_copies, WIRE_OPTIONAL_INT),
    WIRE_FIELD(health_report, metadata_lag_ms, WIRE_OPTIONAL_INT),
    WIRE_FIELD(health_report, reclaim_paused, WIRE_BOOL),
    WIRE_NESTED(health_report, nodes, WIRE_LIST, &node_schema),
};
const wire_schema health_report_schema = WIRE_SCHEMA(health_report, report_fields);

const char *health_level_name(health_level level)
{
    static const char *const names[] = {"ok", "degraded", "critical", "unreachable"};
    return names[level];
}

health_level health_level_of(const health_report *report)
{
    health_level level = HEALTH_OK;
    while (level < HEALTH_UNREACHABLE &&
           !bytes_equal(report->health, bytes_of(health_level_name(level))))
        level++;
    return level;
}

bool health_node_is_out(const health_node *node)
{
    return bytes_equal(node->state, bytes_of("down")) ||
           bytes_equal(node->state, bytes_of("dead")) ||
           bytes_equal(node->state, bytes_of("silent"));
}

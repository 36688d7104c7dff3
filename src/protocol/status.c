#include "src/protocol/status.h"

static const wire_field node_status_fields[] = {
    WIRE_FIELD(node_status, name, WIRE_TEXT),
    WIRE_FIELD(node_status, role, WIRE_TEXT),
    WIRE_FIELD(node_status, state, WIRE_TEXT),
    WIRE_NESTED(node_status, peer, WIRE_STRUCT, &peer_schema),
    WIRE_FIELD(node_status, rack, WIRE_TEXT),
    WIRE_FIELD(node_status, total_bytes, WIRE_U64),
    WIRE_FIELD(node_status, free_bytes, WIRE_U64),
    WIRE_FIELD(node_status, used_bytes, WIRE_U64),
    WIRE_FIELD(node_status, fullest_disk_percent, WIRE_U32),
    WIRE_FIELD(node_status, volumes, WIRE_U64),
    WIRE_FIELD(node_status, silent_ms, WIRE_U64),
    WIRE_NESTED(node_status, problems, WIRE_LIST, &wire_text),
    WIRE_FIELD(node_status, duty, WIRE_TEXT),
    WIRE_FIELD(node_status, lag_batches, WIRE_U64),
};
static const wire_schema node_status_schema = WIRE_SCHEMA(node_status, node_status_fields);

static const wire_field cluster_status_fields[] = {
    WIRE_FIELD(cluster_status, refusal, WIRE_TEXT),
    WIRE_FIELD(cluster_status, write_problem, WIRE_TEXT),
    WIRE_FIELD(cluster_status, replicas, WIRE_U32),
    WIRE_FIELD(cluster_status, write_copies, WIRE_U32),
    WIRE_FIELD(cluster_status, files, WIRE_U64),
    WIRE_FIELD(cluster_status, bytes, WIRE_U64),
    WIRE_FIELD(cluster_status, volumes, WIRE_U64),
    WIRE_FIELD(cluster_status, under_replicated, WIRE_U64),
    WIRE_FIELD(cluster_status, missing, WIRE_U64),
    WIRE_FIELD(cluster_status, repair_volumes, WIRE_U64),
    WIRE_FIELD(cluster_status, repair_bytes, WIRE_U64),
    WIRE_FIELD(cluster_status, repair_bytes_per_s, WIRE_U64),
    WIRE_NESTED(cluster_status, stuck, WIRE_LIST, &wire_text),
    WIRE_NESTED(cluster_status, nodes, WIRE_LIST, &node_status_schema),
    WIRE_FIELD(cluster_status, trash_files, WIRE_U64),
    WIRE_FIELD(cluster_status, trash_bytes, WIRE_U64),
    WIRE_FIELD(cluster_status, failover_problem, WIRE_TEXT),
    WIRE_FIELD(cluster_status, metadata_copies, WIRE_U32),
    WIRE_FIELD(cluster_status, metadata_lag_ms, WIRE_U64),
    WIRE_FIELD(cluster_status, metadata_problem, WIRE_TEXT),
    WIRE_FIELD(cluster_status, reclaim_paused, WIRE_BOOL),
};
static const wire_schema cluster_status_schema = WIRE_SCHEMA(cluster_status, cluster_status_fields);

static const wire_field announce_item_fields[] = {
    WIRE_FIELD(announce_item, name, WIRE_TEXT),
    WIRE_FIELD(announce_item, address, WIRE_TEXT),
    WIRE_FIELD(announce_item, leaving, WIRE_BOOL),
};
static const wire_schema announce_item_schema = WIRE_SCHEMA(announce_item, announce_item_fields);

const operation op_status = {"status", &wire_empty, &cluster_status_schema, .alone = true};
const operation op_announce = {"announce", &announce_item_schema, &wire_empty, .alone = false};

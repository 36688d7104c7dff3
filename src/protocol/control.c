#include "src/protocol/control.h"

static const wire_field history_mark_fields[] = {
    WIRE_FIELD(history_mark, cluster, WIRE_U64),
    WIRE_FIELD(history_mark, epoch, WIRE_U64),
    WIRE_FIELD(history_mark, batch, WIRE_U64),
};
const wire_schema history_mark_schema = WIRE_SCHEMA(history_mark, history_mark_fields);

static const wire_field disk_report_fields[] = {
    WIRE_FIELD(disk_report, id, WIRE_U64),
    WIRE_FIELD(disk_report, path, WIRE_TEXT),
    WIRE_FIELD(disk_report, problem, WIRE_TEXT),
    WIRE_FIELD(disk_report, total_bytes, WIRE_U64),
    WIRE_FIELD(disk_report, free_bytes, WIRE_U64),
    WIRE_FIELD(disk_report, used_bytes, WIRE_U64),
    WIRE_FIELD(disk_report, blank, WIRE_BOOL),
    WIRE_NESTED(disk_report, seen, WIRE_STRUCT, &history_mark_schema),
};
static const wire_schema disk_report_schema = WIRE_SCHEMA(disk_report, disk_report_fields);

static const wire_field replica_report_fields[] = {
    WIRE_FIELD(replica_report, volume, WIRE_U64),
    WIRE_FIELD(replica_report, replica, WIRE_U64),
    WIRE_FIELD(replica_report, disk, WIRE_U64),
    WIRE_FIELD(replica_report, stored_bytes, WIRE_U64),
    WIRE_FIELD(replica_report, chunk_bytes, WIRE_U64),
    WIRE_FIELD(replica_report, chunks, WIRE_U32),
    WIRE_FIELD(replica_report, open, WIRE_BOOL),
    WIRE_FIELD(replica_report, damaged, WIRE_BOOL),
    WIRE_FIELD(replica_report, gone, WIRE_BOOL),
};
static const wire_schema replica_report_schema = WIRE_SCHEMA(replica_report, replica_report_fields);

static const wire_field heartbeat_item_fields[] = {
    WIRE_FIELD(heartbeat_item, node, WIRE_U64),
    WIRE_FIELD(heartbeat_item, incarnation, WIRE_U64),
    WIRE_FIELD(heartbeat_item, name, WIRE_TEXT),
    WIRE_FIELD(heartbeat_item, address, WIRE_TEXT),
    WIRE_FIELD(heartbeat_item, rack, WIRE_TEXT),
    WIRE_FIELD(heartbeat_item, host, WIRE_TEXT),
    WIRE_NESTED(heartbeat_item, seen, WIRE_STRUCT, &history_mark_schema),
    WIRE_FIELD(heartbeat_item, first, WIRE_BOOL),
    WIRE_FIELD(heartbeat_item, more, WIRE_BOOL),
    WIRE_NESTED(heartbeat_item, disks, WIRE_LIST, &disk_report_schema),
    WIRE_NESTED(heartbeat_item, replicas, WIRE_LIST, &replica_report_schema),
};
static const wire_schema heartbeat_item_schema = WIRE_SCHEMA(heartbeat_item, heartbeat_item_fields);

static const wire_field heartbeat_result_fields[] = {
    WIRE_NESTED(heartbeat_result, now, WIRE_STRUCT, &history_mark_schema),
    WIRE_FIELD(heartbeat_result, lease_key, WIRE_BINARY),
    WIRE_FIELD(heartbeat_result, interval_ms, WIRE_U64),
    WIRE_FIELD(heartbeat_result, node, WIRE_U64),
    WIRE_NESTED(heartbeat_result, adopt, WIRE_LIST, &wire_text),
};
static const wire_schema heartbeat_result_schema =
    WIRE_SCHEMA(heartbeat_result, heartbeat_result_fields);

static const wire_field order_fields[] = {
    WIRE_NESTED(order, now, WIRE_STRUCT, &history_mark_schema),
    WIRE_FIELD(order, node, WIRE_U64),
    WIRE_FIELD(order, volume, WIRE_U64),
    WIRE_FIELD(order, replica, WIRE_U64),
};
const wire_schema order_schema = WIRE_SCHEMA(order, order_fields);

static const wire_field open_item_fields[] = {
    WIRE_NESTED(open_item, order, WIRE_STRUCT, &order_schema),
    WIRE_FIELD(open_item, size_bytes, WIRE_U64),
    WIRE_FIELD(open_item, slots, WIRE_U32),
    WIRE_NESTED(open_item, replicas, WIRE_LIST, &peer_schema),
    WIRE_FIELD(open_item, position, WIRE_U32),
};
static const wire_schema open_item_schema = WIRE_SCHEMA(open_item, open_item_fields);

static const wire_field mend_item_fields[] = {
    WIRE_NESTED(mend_item, order, WIRE_STRUCT, &order_schema),
    WIRE_FIELD(mend_item, live, WIRE_BINARY),
    WIRE_FIELD(mend_item, live_bytes, WIRE_U64),
    WIRE_NESTED(mend_item, sources, WIRE_LIST, &peer_schema),
    WIRE_FIELD(mend_item, create, WIRE_BOOL),
    WIRE_FIELD(mend_item, verify, WIRE_BOOL),
    WIRE_FIELD(mend_item, compact, WIRE_BOOL),
    WIRE_FIELD(mend_item, urgent, WIRE_BOOL),
};
static const wire_schema mend_item_schema = WIRE_SCHEMA(mend_item, mend_item_fields);

static const wire_field mend_result_fields[] = {
    WIRE_NESTED(mend_result, replica, WIRE_STRUCT, &replica_report_schema),
    WIRE_FIELD(mend_result, fetched_chunks, WIRE_U32),
    WIRE_FIELD(mend_result, fetched_bytes, WIRE_U64),
    WIRE_FIELD(mend_result, missing, WIRE_BINARY),
    WIRE_FIELD(mend_result, sources_replied, WIRE_BOOL),
};
static const wire_schema mend_result_schema = WIRE_SCHEMA(mend_result, mend_result_fields);

const operation op_heartbeat = {"heartbeat", &heartbeat_item_schema, &heartbeat_result_schema,
                                .alone = true};
const operation op_open = {"open", &open_item_schema, &replica_report_schema, .alone = true};
const operation op_seal = {"seal", &order_schema, &replica_report_schema, .alone = true};
const operation op_drop = {"drop", &order_schema, &wire_empty, .alone = true};
const operation op_mend = {"mend", &mend_item_schema, &mend_result_schema, .alone = true};

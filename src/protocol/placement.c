#include "src/protocol/placement.h"

static const wire_field lease_item_fields[] = {
    WIRE_FIELD(lease_item, slots, WIRE_U32),
    WIRE_FIELD(lease_item, bytes, WIRE_U64),
    WIRE_NESTED(lease_item, avoid_volumes, WIRE_LIST, &wire_number),
    WIRE_NESTED(lease_item, avoid_nodes, WIRE_LIST, &wire_text),
};
static const wire_schema lease_item_schema = WIRE_SCHEMA(lease_item, lease_item_fields);

static const wire_field lease_result_fields[] = {
    WIRE_FIELD(lease_result, lease, WIRE_BINARY),
    WIRE_FIELD(lease_result, volume, WIRE_U64),
    WIRE_FIELD(lease_result, first_slot, WIRE_U32),
    WIRE_FIELD(lease_result, slots, WIRE_U32),
    WIRE_FIELD(lease_result, bytes, WIRE_U64),
    WIRE_FIELD(lease_result, valid_ms, WIRE_U64),
    WIRE_NESTED(lease_result, replicas, WIRE_LIST, &peer_schema),
};
static const wire_schema lease_result_schema = WIRE_SCHEMA(lease_result, lease_result_fields);

static const wire_field locate_item_fields[] = {
    WIRE_FIELD(locate_item, volume, WIRE_U64),
};
static const wire_schema locate_item_schema = WIRE_SCHEMA(locate_item, locate_item_fields);

static const wire_field locate_result_fields[] = {
    WIRE_NESTED(locate_result, replicas, WIRE_LIST, &peer_schema),
    WIRE_FIELD(locate_result, healthy, WIRE_U32),
};
static const wire_schema locate_result_schema = WIRE_SCHEMA(locate_result, locate_result_fields);

static const wire_field complain_item_fields[] = {
    WIRE_FIELD(complain_item, volume, WIRE_U64),
    WIRE_FIELD(complain_item, slot, WIRE_U32),
    WIRE_FIELD(complain_item, address, WIRE_TEXT),
};
static const wire_schema complain_item_schema = WIRE_SCHEMA(complain_item, complain_item_fields);

const operation op_lease = {"lease", &lease_item_schema, &lease_result_schema, .alone = true};
const operation op_locate = {"locate", &locate_item_schema, &locate_result_schema, .alone = false};
const operation op_complain = {"complain", &complain_item_schema, &wire_empty, .alone = false};

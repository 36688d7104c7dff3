#include "src/protocol/common.h"

static const wire_field peer_fields[] = {
    WIRE_FIELD(peer, address, WIRE_TEXT),
    WIRE_FIELD(peer, key, WIRE_BINARY),
};
const wire_schema peer_schema = WIRE_SCHEMA(peer, peer_fields);

static const wire_field server_stats_fields[] = {
    WIRE_FIELD(server_stats, role, WIRE_TEXT),
    WIRE_FIELD(server_stats, version, WIRE_TEXT),
    WIRE_FIELD(server_stats, uptime_ms, WIRE_U64),
    WIRE_FIELD(server_stats, requests_per_s, WIRE_U64),
    WIRE_FIELD(server_stats, bytes_per_s, WIRE_U64),
    WIRE_FIELD(server_stats, p50_us, WIRE_U64),
    WIRE_FIELD(server_stats, p99_us, WIRE_U64),
    WIRE_FIELD(server_stats, queue_depth, WIRE_U64),
    WIRE_FIELD(server_stats, queue_bytes, WIRE_U64),
};
static const wire_schema server_stats_schema = WIRE_SCHEMA(server_stats, server_stats_fields);

const operation op_ping = {"ping", &wire_empty, &wire_empty, .alone = true};
const operation op_stats = {"stats", &wire_empty, &server_stats_schema, .alone = true};

static const wire_field leader_result_fields[] = {
    WIRE_FIELD(leader_result, leads, WIRE_BOOL),
    WIRE_FIELD(leader_result, leader, WIRE_TEXT),
    WIRE_FIELD(leader_result, problem, WIRE_TEXT),
};
static const wire_schema leader_result_schema = WIRE_SCHEMA(leader_result, leader_result_fields);

const operation op_leader = {"leader", &wire_empty, &leader_result_schema, .alone = true};

static const wire_field keys_item_fields[] = {
    WIRE_FIELD(keys_item, edition, WIRE_U64),
};
static const wire_schema keys_item_schema = WIRE_SCHEMA(keys_item, keys_item_fields);

static const wire_field key_grant_fields[] = {
    WIRE_FIELD(key_grant, key, WIRE_BINARY),
    WIRE_FIELD(key_grant, access, WIRE_U32),
};
static const wire_schema key_grant_schema = WIRE_SCHEMA(key_grant, key_grant_fields);

static const wire_field keys_result_fields[] = {
    WIRE_FIELD(keys_result, edition, WIRE_U64),
    WIRE_NESTED(keys_result, grants, WIRE_LIST, &key_grant_schema),
};
static const wire_schema keys_result_schema = WIRE_SCHEMA(keys_result, keys_result_fields);

const operation op_keys = {"keys", &keys_item_schema, &keys_result_schema, .alone = true};

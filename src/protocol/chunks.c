#include "src/protocol/chunks.h"

static const wire_field write_item_fields[] = {
    WIRE_FIELD(write_item, lease, WIRE_BINARY), WIRE_FIELD(write_item, slot, WIRE_U32),
    WIRE_FIELD(write_item, crc32c, WIRE_U32),   WIRE_FIELD(write_item, data, WIRE_DATA),
    WIRE_FIELD(write_item, forward, WIRE_U32),
};
static const wire_schema write_item_schema = WIRE_SCHEMA(write_item, write_item_fields);

static const wire_field read_item_fields[] = {
    WIRE_FIELD(read_item, volume, WIRE_U64),     WIRE_FIELD(read_item, slot, WIRE_U32),
    WIRE_FIELD(read_item, offset, WIRE_U32),     WIRE_FIELD(read_item, length, WIRE_U32),
    WIRE_FIELD(read_item, unchecked, WIRE_BOOL),
};
static const wire_schema read_item_schema = WIRE_SCHEMA(read_item, read_item_fields);

static const wire_field read_result_fields[] = {
    WIRE_FIELD(read_result, crc32c, WIRE_U32),
    WIRE_FIELD(read_result, data, WIRE_DATA),
};
static const wire_schema read_result_schema = WIRE_SCHEMA(read_result, read_result_fields);

static const wire_field chunk_file_result_fields[] = {
    WIRE_FIELD(chunk_file_result, path, WIRE_TEXT),
    WIRE_FIELD(chunk_file_result, offset, WIRE_U64),
    WIRE_FIELD(chunk_file_result, length, WIRE_U32),
    WIRE_FIELD(chunk_file_result, crc32c, WIRE_U32),
};
static const wire_schema chunk_file_result_schema =
    WIRE_SCHEMA(chunk_file_result, chunk_file_result_fields);

static const wire_field fetch_item_fields[] = {
    WIRE_FIELD(fetch_item, volume, WIRE_U64),
    WIRE_FIELD(fetch_item, slots, WIRE_BINARY),
    WIRE_FIELD(fetch_item, asker, WIRE_U64),
};
static const wire_schema fetch_item_schema = WIRE_SCHEMA(fetch_item, fetch_item_fields);

static const wire_field fetched_chunk_fields[] = {
    WIRE_FIELD(fetched_chunk, slot, WIRE_U32),
    WIRE_FIELD(fetched_chunk, crc32c, WIRE_U32),
    WIRE_FIELD(fetched_chunk, data, WIRE_DATA),
};
static const wire_schema fetched_chunk_schema = WIRE_SCHEMA(fetched_chunk, fetched_chunk_fields);

static const wire_field fetch_result_fields[] = {
    WIRE_NESTED(fetch_result, chunks, WIRE_LIST, &fetched_chunk_schema),
    WIRE_NESTED(fetch_result, bad, WIRE_LIST, &wire_number),
    WIRE_FIELD(fetch_result, has_clients, WIRE_BOOL),
};
static const wire_schema fetch_result_schema = WIRE_SCHEMA(fetch_result, fetch_result_fields);

const operation op_write = {"write", &write_item_schema, &wire_empty, .alone = false};
const operation op_read = {"read", &read_item_schema, &read_result_schema, .alone = false};
const operation op_chunk_file = {"chunk_file", &read_item_schema, &chunk_file_result_schema,
                                 .alone = false};
const operation op_fetch = {"fetch", &fetch_item_schema, &fetch_result_schema, .alone = true};

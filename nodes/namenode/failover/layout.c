#include "nodes/namenode/failover/layout.h"

#include "src/base/text.h"

#include <inttypes.h>

static const wire_field position_fields[] = {
    WIRE_FIELD(position, number, WIRE_U64),
    WIRE_FIELD(position, run, WIRE_U64),
    WIRE_FIELD(position, total_bytes, WIRE_U64),
};
const wire_schema position_schema = WIRE_SCHEMA(position, position_fields);

static const wire_field leader_fields[] = {
    WIRE_FIELD(leader_record, term, WIRE_U64),
    WIRE_FIELD(leader_record, process, WIRE_U64),
    WIRE_FIELD(leader_record, after_ms, WIRE_U64),
    WIRE_FIELD(leader_record, address, WIRE_TEXT),
};
const wire_schema leader_record_schema = WIRE_SCHEMA(leader_record, leader_fields);

static const wire_field members_fields[] = {
    WIRE_FIELD(members_record, format, WIRE_U64),
    WIRE_FIELD(members_record, cluster, WIRE_U64),
    WIRE_NESTED(members_record, datanodes, WIRE_LIST, &peer_schema),
};
const wire_schema members_record_schema = WIRE_SCHEMA(members_record, members_fields);

static const wire_field namenode_fields[] = {
    WIRE_FIELD(namenode_record, name, WIRE_TEXT),
    WIRE_FIELD(namenode_record, batch_number, WIRE_U64),
    WIRE_FIELD(namenode_record, time_ms, WIRE_U64),
    WIRE_FIELD(namenode_record, problem, WIRE_TEXT),
};
const wire_schema namenode_record_schema = WIRE_SCHEMA(namenode_record, namenode_fields);

static const wire_field batch_fields[] = {
    WIRE_NESTED(batch_record, after, WIRE_STRUCT, &position_schema),
    WIRE_FIELD(batch_record, previous_run, WIRE_U64),
    WIRE_FIELD(batch_record, pieces, WIRE_U64),
    WIRE_FIELD(batch_record, rest, WIRE_BINARY),
};
const wire_schema batch_record_schema = WIRE_SCHEMA(batch_record, batch_fields);

layout_key layout_batch_key(uint64_t number)
{
    layout_key key;
    snprintf(key.text, sizeof key.text, LAYOUT_BATCHES "%016" PRIx64, number);
    return key;
}

layout_key layout_piece_key(uint64_t number, uint64_t index)
{
    layout_key key;
    snprintf(key.text, sizeof key.text, LAYOUT_PIECES "%016" PRIx64 "/%" PRIx64, number, index);
    return key;
}

bytes layout_encode(etcd_transaction *owner, const wire_schema *schema, const void *record)
{
    buffer value = {0};
    wire_put(&value, NULL, schema, record);
    bytes kept = arena_copy(&owner->memory, buffer_bytes(&value));
    buffer_free(&value);
    return kept;
}

shoal_status layout_decode(etcd_transaction *from, const char *key, const wire_schema *schema,
                           void *out, shoal_error *error)
{
    memset(out, 0, schema->size);
    bytes value = etcd_find(from, key).value;
    if (!value.data || wire_decode(value, schema, &from->memory, out, error) == SHOAL_OK)
        return SHOAL_OK;
    return error_wrap(error, SHOAL_CORRUPT, "etcd's key %s is not what a NameNode writes",
                      text_quote(bytes_of(key)).text);
}

#include "src/wire/message.h"

#include "src/base/text.h"

#include <assert.h>
#include <inttypes.h>

enum { ENVELOPE_ROOM = 64 };

typedef struct {
    bytes error;
    bytes message;
} failure_map;

static const wire_field failure_fields[] = {
    WIRE_FIELD(failure_map, error, WIRE_TEXT),
    WIRE_FIELD(failure_map, message, WIRE_TEXT),
};
static const wire_schema failure_schema = WIRE_SCHEMA(failure_map, failure_fields);

/* ---- Writing --------------------------------------------------------------------------------- */

void message_begin(buffer *header)
{
    header->size = 0;
    buffer_reserve(header, ENVELOPE_ROOM);
    header->size = ENVELOPE_ROOM;
}

/* Writes the envelope after the entries, and moves it to the room before them. */
static size_t finish(buffer *header, uint64_t id, const operation *op, const size_t *count)
{
    size_t end = header->size;
    wire_put_array(header, op ? 4 : 3);
    wire_put_number(header, PROTOCOL_VERSION);
    wire_put_number(header, id);
    if (op)
        wire_put_text(header, bytes_of(op->name));
    if (count)
        wire_put_array(header, *count);

    size_t size = header->size - end;
    assert(size <= ENVELOPE_ROOM);
    memcpy(header->data + ENVELOPE_ROOM - size, header->data + end, size);
    header->size = end;
    return ENVELOPE_ROOM - size;
}

size_t message_finish_request(buffer *header, uint64_t id, const operation *op, size_t count)
{
    return finish(header, id, op, &count);
}

size_t message_finish_reply(buffer *header, uint64_t id, size_t count)
{
    return finish(header, id, NULL, &count);
}

size_t message_finish_failure(buffer *header, uint64_t id, const shoal_error *failure)
{
    message_begin(header);
    message_put_failure(header, failure);
    return finish(header, id, NULL, NULL);
}

void message_put_failure(buffer *header, const shoal_error *failure)
{
    assert(failure->status != SHOAL_OK);
    failure_map map = {bytes_of(shoal_status_name(failure->status)), bytes_of(failure->message)};
    wire_put_named(header, NULL, &failure_schema, &map);
}

/* ---- Reading --------------------------------------------------------------------------------- */

static shoal_status get_failure(const msgpack_object *value, shoal_error *error)
{
    failure_map map;
    shoal_status status = wire_get_named(value, NULL, &failure_schema, NULL, &map, NULL, error);
    if (status != SHOAL_OK)
        return error_set(error, SHOAL_IO, "the server's reply is not understood");
    buffer text = {0};
    text_sanitize(&text, bytes_slice(map.message, 0, MIN(map.message.size, SHOAL_MESSAGE_SIZE)));
    *buffer_reserve(&text, 1) = 0;
    status = error_status_named(map.error);
    error_format(error, status, "%s", (const char *)text.data);
    buffer_free(&text);
    return status;
}

/* Reads the two fields that every version of the protocol starts with. */
static shoal_status get_start(const msgpack_object *header, size_t field_count, message *out,
                              shoal_error *error)
{
    *out = (message){0};
    const msgpack_object *fields = header->via.array.ptr;
    if (header->type != MSGPACK_OBJECT_ARRAY || header->via.array.size < 2 ||
        fields[0].type != MSGPACK_OBJECT_POSITIVE_INTEGER ||
        fields[1].type != MSGPACK_OBJECT_POSITIVE_INTEGER)
        return error_set(error, SHOAL_INVALID,
                         "expected an array that starts with a protocol version and a request ID%s",
                         header->type == MSGPACK_OBJECT_MAP ? "; a map is for a broker's port"
                                                            : "");
    out->id = fields[1].via.u64;
    if (fields[0].via.u64 != PROTOCOL_VERSION)
        return error_set(error, SHOAL_INVALID, "expected protocol version %d, but found %" PRIu64,
                         PROTOCOL_VERSION, fields[0].via.u64);
    if (header->via.array.size != field_count)
        return error_set(error, SHOAL_INVALID, "expected a header of %zu fields, but found %u",
                         field_count, header->via.array.size);
    return SHOAL_OK;
}

static shoal_status get_entries(const msgpack_object *list, message *out, shoal_error *error)
{
    if (list->type != MSGPACK_OBJECT_ARRAY)
        return error_set(error, SHOAL_INVALID, "expected the header to end with an array of items");
    if (list->via.array.size > MESSAGE_ITEMS_MAX)
        return error_set(error, SHOAL_TOO_LARGE, "a message holds up to %d items, not %u",
                         MESSAGE_ITEMS_MAX, list->via.array.size);
    out->entries = list->via.array.ptr;
    out->count = list->via.array.size;
    return SHOAL_OK;
}

shoal_status message_get_request(const msgpack_object *header, message *out, shoal_error *error)
{
    shoal_status status = get_start(header, 4, out, error);
    if (status != SHOAL_OK)
        return status;
    const msgpack_object *fields = header->via.array.ptr;
    status = wire_get(&fields[2], NULL, &wire_text, NULL, &out->operation, error);
    if (status != SHOAL_OK)
        return error_wrap(error, status, "the operation");
    return get_entries(&fields[3], out, error);
}

shoal_status message_get_reply(const msgpack_object *header, message *out, shoal_error *error)
{
    shoal_status status = get_start(header, 3, out, error);
    if (status != SHOAL_OK)
        return status;
    const msgpack_object *last = &header->via.array.ptr[2];
    out->refused = message_is_failure(last);
    return out->refused ? get_failure(last, error) : get_entries(last, out, error);
}

shoal_status message_get_result(const msgpack_object *entry, bytes *data, const operation *op,
                                arena *memory, void *out, shoal_error *error)
{
    if (message_is_failure(entry))
        return get_failure(entry, error);
    shoal_error cause;
    if (wire_get(entry, data, op->result, memory, out, &cause) != SHOAL_OK)
        return error_set(error, SHOAL_IO, "the reply to '%s' is not understood: %s", op->name,
                         cause.message);
    return SHOAL_OK;
}

/*
 * Requests and replies of the direct protocol, and the broker's requests.
 *
 *     input   the operation that a reply answers | size of the data frame | data frame | header
 */
#include "broker/zeromq/commands.h"
#include "src/protocol/names.h"
#include "tests/fuzz/support.h"
#include "tests/support/forgery.h"

static void seed(const forger *made, size_t number)
{
    buffer input = {0};
    size_t size = made->data.size;
    buffer_append(&input, bytes_at((uint8_t[]){number, size % 256, size / 256}, 3));
    buffer_append(&input, buffer_bytes(&made->data));
    buffer_append(&input, buffer_bytes(&made->header));
    fuzz_seed(buffer_bytes(&input));
    buffer_free(&input);
}

void fuzz_make_seeds(void)
{
    forger made = {0};
    for (size_t i = 0; i < 3 * every_operation_count; i++) {
        size_t number = i % every_operation_count;
        forge_request(&made, every_operation[number]);
        seed(&made, number);
        forge_reply(&made, every_operation[number]);
        seed(&made, number);
        forge_broker_request(&made, i);
        seed(&made, number);
    }
    forger_free(&made);
}

/* ---- The direct protocol --------------------------------------------------------------------- */

static void check_request(const msgpack_object *header, bytes data, arena *memory)
{
    message envelope;
    shoal_error error;
    shoal_status status = message_get_request(header, &envelope, &error);
    const operation *op = NULL;
    for (size_t i = 0; status == SHOAL_OK && i < every_operation_count; i++)
        if (bytes_equal(envelope.operation, bytes_of(every_operation[i]->name)))
            op = every_operation[i];
    for (size_t i = 0; op && status == SHOAL_OK && i < envelope.count; i++) {
        void *item = arena_new(memory, op->item->size);
        status = wire_get(&envelope.entries[i], &data, op->item, memory, item, &error);
        if (status == SHOAL_OK)
            require_round_trip(op->item, item);
    }
    if (status != SHOAL_OK)
        require_clear_refusal(status, &error);
}

static void check_reply(const msgpack_object *header, bytes data, const operation *op,
                        arena *memory)
{
    message envelope;
    shoal_error error;
    if (message_get_reply(header, &envelope, &error) != SHOAL_OK)
        return;
    for (size_t i = 0; i < envelope.count; i++) {
        void *result = arena_new(memory, op->result->size);
        shoal_status status =
            message_get_result(&envelope.entries[i], &data, op, memory, result, &error);
        if (status == SHOAL_OK)
            require_round_trip(op->result, result);
        else if (error.message[0]) /* a peer may fail without a reason */
            require_clear_refusal(status, &error);
    }
}

/* ---- The broker ------------------------------------------------------------------------------ */

static void require_same_text(const char *passed, bytes given)
{
    REQUIRE(!passed == !given.data && bytes_equal(bytes_of(passed), given));
}

/* libshoal is given just what was sent: nothing dropped, and nothing cut short. */
static shoal_status check_call(const command *what, const arguments *given, arena *memory,
                               shoal_error *error)
{
    REQUIRE((given->present & what->required) == what->required);
    shoal_request call;
    shoal_status status = command_to_call(what, given, memory, &call, error);
    if (status != SHOAL_OK)
        return status;
    require_same_text(call.path, given->path);
    require_same_text(call.to, given->target.data ? given->target : given->to);
    require_same_text(call.if_version, given->if_version);
    require_same_text(call.after, given->after);
    require_same_text(call.upload, given->upload);
    REQUIRE(!call.crc32c == !arguments_have(given, FIELD_CRC32C));
    REQUIRE(!call.mtime_ns || *call.mtime_ns == given->mtime_ns);
    REQUIRE(call.attribute_count <= ATTRIBUTES_MAX && call.token_size <= TOKEN_MAX);
    for (size_t i = 0; i < call.attribute_count; i++) {
        require_same_text(call.attributes[i].name, given->attributes.items[i].name);
        require_same_text(call.attributes[i].value, given->attributes.items[i].value);
    }
    return SHOAL_OK;
}

static void check_broker_request(const msgpack_object *header, arena *memory)
{
    request incoming = {.access = ACCESS_READER};
    arena_init(&incoming.memory, 1024);
    const command *what = NULL;
    arguments given;
    shoal_error error;
    shoal_status as_reader = command_decode(&incoming, header, &what, &given, &error);
    REQUIRE(as_reader != SHOAL_OK || what->access == ACCESS_READER);

    incoming.access = ACCESS_WRITER;
    shoal_status status = command_decode(&incoming, header, &what, &given, &error);
    if (status == SHOAL_OK && !what->batch)
        status = check_call(what, &given, memory, &error);
    for (size_t i = 0; status == SHOAL_OK && what->batch && i < given.files.via.array.size; i++) {
        arguments file;
        status = command_decode_file(what, &given.files.via.array.ptr[i], memory, &file, &error);
        if (status == SHOAL_OK)
            status = check_call(what, &file, memory, &error);
    }
    if (status != SHOAL_OK)
        require_clear_refusal(status, &error);
    arena_free(&incoming.memory);
}

/* ---- Any header ------------------------------------------------------------------------------ */

void fuzz_one(bytes input)
{
    const operation *op = every_operation[fuzz_take_number(&input, 1) % every_operation_count];
    bytes data = fuzz_take(&input, fuzz_take_number(&input, 2));
    arena memory;
    arena_init(&memory, 1024);
    msgpack_object header;
    if (wire_find(input, "id", &memory, &header))
        REQUIRE(header.type != MSGPACK_OBJECT_ARRAY && header.type != MSGPACK_OBJECT_MAP);

    shoal_error error;
    shoal_status status = wire_parse(input, &memory, &header, &error);
    if (status != SHOAL_OK) {
        require_clear_refusal(status, &error);
    } else if (header.type == MSGPACK_OBJECT_MAP) {
        check_broker_request(&header, &memory);
    } else {
        check_request(&header, data, &memory);
        check_reply(&header, data, op, &memory);
    }
    arena_free(&memory);
}

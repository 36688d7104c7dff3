/* The msgpack codec, on good input and on bad. */
#include "tests/support/forgery.h"
#include "tests/support/test.h"

#include "src/wire/message.h"

#include <stdlib.h>

#define LITERAL(text) bytes_at(text, sizeof(text) - 1)

typedef struct {
    uint32_t small;
    int64_t time;
    optional_int maybe;
    bool flag;
    bytes name;
    bytes body;
    text_pairs pairs;
    number_list numbers;
} sample;

static const wire_field sample_fields[] = {
    WIRE_FIELD(sample, small, WIRE_U32),
    WIRE_FIELD(sample, time, WIRE_I64),
    WIRE_FIELD(sample, maybe, WIRE_OPTIONAL_INT),
    WIRE_FIELD(sample, flag, WIRE_BOOL),
    WIRE_FIELD(sample, name, WIRE_TEXT),
    WIRE_FIELD(sample, body, WIRE_DATA),
    WIRE_FIELD(sample, pairs, WIRE_PAIRS),
    WIRE_NESTED(sample, numbers, WIRE_LIST, &wire_number),
};
static const wire_schema sample_schema = WIRE_SCHEMA(sample, sample_fields);

typedef struct {
    arena memory;
    buffer header;
    buffer data;
    shoal_error error;
} fixture;

static int set_up(void **state)
{
    fixture *f = *state = memory_new(sizeof *f);
    arena_init(&f->memory, 256);
    return 0;
}

static int tear_down(void **state)
{
    fixture *f = *state;
    arena_free(&f->memory);
    buffer_free(&f->header);
    buffer_free(&f->data);
    free(f);
    return 0;
}

static shoal_status decode(fixture *f, bytes input, sample *out)
{
    msgpack_object value;
    bytes data = buffer_bytes(&f->data);
    *out = (sample){0};
    shoal_status status = wire_parse(input, &f->memory, &value, &f->error);
    if (status != SHOAL_OK)
        return status;
    return value.type == MSGPACK_OBJECT_MAP
               ? wire_get_named(&value, &data, &sample_schema, &f->memory, out, NULL, &f->error)
               : wire_get(&value, &data, &sample_schema, &f->memory, out, &f->error);
}

static void encode_sample(fixture *f, bool named)
{
    sample value = {
        UINT32_MAX,
        INT64_MIN,
        {true, 0},
        true,
        bytes_of("\xd6\xd0"),
        bytes_of("the body"),
        {&(text_pair){bytes_of("k"), bytes_of("")}, 1},
        {(uint64_t[]){0, UINT64_MAX}, 2},
    };
    f->header.size = f->data.size = 0;
    (named ? wire_put_named : wire_put)(&f->header, &f->data, &sample_schema, &value);
}

static void struct_survives_both_forms_and_a_copy(void **state)
{
    fixture *f = *state;
    for (int named = 0; named < 2; named++) {
        encode_sample(f, named);
        sample decoded;
        sample got;
        ASSERT_OK(decode(f, buffer_bytes(&f->header), &decoded), &f->error);
        wire_copy(&sample_schema, &decoded, &f->memory, &got);
        memset(f->header.data, 0, f->header.size);
        memset(f->data.data, 0, f->data.size);

        assert_int_equal(got.small, UINT32_MAX);
        assert_true(got.time == INT64_MIN && got.maybe.present && got.flag);
        assert_string_equal((const char *)got.name.data, "\xd6\xd0");
        assert_string_equal((const char *)got.body.data, "the body");
        assert_int_equal(got.pairs.count, 1);
        assert_string_equal((const char *)got.pairs.items[0].value.data, "");
        assert_int_equal(got.numbers.count, 2);
        assert_int_equal(got.numbers.items[1], UINT64_MAX);
    }
}

static void nil_is_absent_and_whole_floats_are_numbers(void **state)
{
    fixture *f = *state;
    sample got;
    ASSERT_OK(decode(f, LITERAL("\x93\xca\x41\x20\x00\x00\xcb\xc0\0\0\0\0\0\0\0\xc0"), &got),
              &f->error);
    assert_true(got.small == 10 && got.time == -2 && !got.maybe.present && !got.name.data);
}

static void bad_input_names_its_cause(void **state)
{
    fixture *f = *state;
    const struct {
        bytes input;
        const char *words;
    } cases[] = {
        {LITERAL(""), "ends in the middle"},
        {LITERAL("\xdd\x7f\xff\xff\xff"), "ends in the middle"},
        {LITERAL("\x90\x01"), "1 bytes follow"},
        {LITERAL("\xc1"), "bad type"},
        {LITERAL("\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x01"),
         "nested"},
        {LITERAL("\x91\xff"), "small: expected a whole number from 0"},
        {LITERAL("\x91\xcf\0\0\0\x01\0\0\0\0"), "small: expected at most 4294967295"},
        {LITERAL("\x91\xca\x3f\xc0\0\0"), "found a float"},
        {LITERAL("\x81\xa4nome\x01"), "unknown field 'nome'"},
        {LITERAL("\x82\xa4time\x01\xa4time\x02"), "'time' is given twice"},
        {LITERAL("\x81\xa4"
                 "body\x05"),
         "data frame has only 0"},
        {LITERAL("\x81\xa7numbers\x92\x01\xc3"), "numbers: item 1: expected"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ASSERT_STATUS(decode(f, cases[i].input, &(sample){0}), SHOAL_INVALID, &f->error);
        ASSERT_CONTAINS(f->error.message, cases[i].words);
    }
}

static void too_many_values_are_refused(void **state)
{
    fixture *f = *state;
    for (size_t count = WIRE_VALUES_MAX - 1; count <= WIRE_VALUES_MAX; count++) {
        f->header.size = 0;
        wire_put_array(&f->header, count);
        for (size_t i = 0; i < count; i++)
            wire_put_number(&f->header, 1);
        assert_int_equal(
            wire_parse(buffer_bytes(&f->header), &f->memory, &(msgpack_object){0}, NULL),
            count < WIRE_VALUES_MAX ? SHOAL_OK : SHOAL_TOO_LARGE);
    }
}

static void message_holds_only_so_many_items(void **state)
{
    fixture *f = *state;
    for (size_t count = MESSAGE_ITEMS_MAX; count <= MESSAGE_ITEMS_MAX + 1; count++) {
        message_begin(&f->header);
        for (size_t i = 0; i < count; i++)
            wire_put_array(&f->header, 0);
        size_t offset = message_finish_request(&f->header, 1, every_operation[0], count);
        msgpack_object header;
        bytes frame = bytes_at(f->header.data + offset, f->header.size - offset);
        ASSERT_OK(wire_parse(frame, &f->memory, &header, &f->error), &f->error);
        ASSERT_STATUS(message_get_request(&header, &(message){0}, &f->error),
                      count > MESSAGE_ITEMS_MAX ? SHOAL_TOO_LARGE : SHOAL_OK, &f->error);
    }
}

static void every_truncation_is_refused(void **state)
{
    fixture *f = *state;
    encode_sample(f, true);
    for (size_t size = 0; size < f->header.size; size++)
        assert_int_equal(decode(f, bytes_at(f->header.data, size), &(sample){0}), SHOAL_INVALID);
}

static void member_is_found_in_a_broken_map(void **state)
{
    fixture *f = *state;
    msgpack_object id;
    assert_true(wire_find(LITERAL("\x83\xa1x\x92\x90\x01\xa2id\x07\xa1"), "id", &f->memory, &id));
    assert_int_equal(id.via.u64, 7);
    assert_false(wire_find(LITERAL("\x92\xa2id\x07"), "id", &f->memory, &id));
    assert_false(wire_find(LITERAL("\x81\xa2id\xcd\x01"), "id", &f->memory, &id));
    assert_false(wire_find(LITERAL("\x82\xa2id\x90"), "id", &f->memory, &id));
}

static void assert_elements_fit(const wire_schema *schema)
{
    for (const wire_field *each = schema->fields;
         each && each < schema->fields + schema->field_count; each++) {
        if (each->type == WIRE_LIST)
            assert_in_range(each->schema->size, 1, WIRE_ELEMENT_BYTES_MAX);
        if (each->schema)
            assert_elements_fit(each->schema);
    }
}

static void footprint_covers_a_struct_made_from_one_byte(void **state)
{
    fixture *f = *state;
    msgpack_object list;
    ASSERT_OK(wire_parse(LITERAL("\x93\x90\x90\x90"), &f->memory, &list, &f->error), &f->error);
    assert_true(wire_footprint(&list) >= 3 * (sizeof list + WIRE_ELEMENT_BYTES_MAX));
    for (size_t i = 0; i < every_operation_count; i++)
        assert_elements_fit(every_operation[i]->item);
}

static void failure_from_a_peer_cannot_command_a_terminal(void **state)
{
    fixture *f = *state;
    size_t offset = message_finish_failure(&f->header, 9, &(shoal_error){STATUS_SEALED, "a\x1b\n"});
    msgpack_object header;
    bytes frame = bytes_at(f->header.data + offset, f->header.size - offset);
    ASSERT_OK(wire_parse(frame, &f->memory, &header, &f->error), &f->error);
    message reply;
    assert_int_equal(message_get_reply(&header, &reply, &f->error), STATUS_SEALED);
    assert_int_equal(reply.id, 9);
    assert_string_equal(f->error.message, "a\\x1b\\n");
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(struct_survives_both_forms_and_a_copy),
        TEST(nil_is_absent_and_whole_floats_are_numbers),
        TEST(bad_input_names_its_cause),
        TEST(too_many_values_are_refused),
        TEST(message_holds_only_so_many_items),
        TEST(every_truncation_is_refused),
        TEST(member_is_found_in_a_broken_map),
        TEST(footprint_covers_a_struct_made_from_one_byte),
        TEST(failure_from_a_peer_cannot_command_a_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

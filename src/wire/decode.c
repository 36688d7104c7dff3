#include "src/wire/wire.h"

#include "src/base/text.h"
#include "src/wire/member.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    bytes *data;
    arena *memory;
    bool named;
    shoal_error *error;
} decoder;

static shoal_status get_struct(const decoder *self, const msgpack_object *value,
                               const wire_schema *schema, void *out);

static const char *describe(const msgpack_object *value)
{
    static const char *const names[] = {
        [MSGPACK_OBJECT_NIL] = "nil",
        [MSGPACK_OBJECT_BOOLEAN] = "a boolean",
        [MSGPACK_OBJECT_POSITIVE_INTEGER] = "an integer",
        [MSGPACK_OBJECT_NEGATIVE_INTEGER] = "a negative integer",
        [MSGPACK_OBJECT_FLOAT32] = "a float",
        [MSGPACK_OBJECT_FLOAT64] = "a float",
        [MSGPACK_OBJECT_STR] = "a string",
        [MSGPACK_OBJECT_ARRAY] = "an array",
        [MSGPACK_OBJECT_MAP] = "a map",
        [MSGPACK_OBJECT_BIN] = "a binary",
        [MSGPACK_OBJECT_EXT] = "an extension",
    };
    return names[value->type];
}

static shoal_status mismatch(const decoder *self, const msgpack_object *value, const char *expected)
{
    return error_set(self->error, SHOAL_INVALID, "expected %s, but found %s", expected,
                     describe(value));
}

static bool is_float(const msgpack_object *value)
{
    return value->type == MSGPACK_OBJECT_FLOAT32 || value->type == MSGPACK_OBJECT_FLOAT64;
}

/* JavaScript has only floats, and some of its encoders send large whole numbers as such. */
static bool is_whole_float(const msgpack_object *value, double from, double below)
{
    return is_float(value) && value->via.f64 >= from && value->via.f64 < below &&
           trunc(value->via.f64) == value->via.f64;
}

static shoal_status get_unsigned(const decoder *self, const msgpack_object *value, uint64_t max,
                                 uint64_t *out)
{
    if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
        *out = value->via.u64;
    else if (is_whole_float(value, 0, 0x1p64))
        *out = (uint64_t)value->via.f64;
    else
        return mismatch(self, value, "a whole number from 0");
    if (*out > max)
        return error_set(self->error, SHOAL_INVALID,
                         "expected at most %" PRIu64 ", but found %" PRIu64, max, *out);
    return SHOAL_OK;
}

static shoal_status get_signed(const decoder *self, const msgpack_object *value, int64_t *out)
{
    if (value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER ||
        (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER && value->via.u64 <= INT64_MAX))
        *out = value->via.i64;
    else if (is_whole_float(value, -0x1p63, 0x1p63))
        *out = (int64_t)value->via.f64;
    else
        return mismatch(self, value, "a whole number that fits in 64 signed bits");
    return SHOAL_OK;
}

static shoal_status get_double(const decoder *self, const msgpack_object *value, double *out)
{
    if (is_float(value))
        *out = value->via.f64;
    else if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
        *out = (double)value->via.u64;
    else if (value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        *out = (double)value->via.i64;
    else
        return mismatch(self, value, "a number");
    return SHOAL_OK;
}

static shoal_status get_bytes(const decoder *self, const msgpack_object *value, bytes *out)
{
    if (value->type == MSGPACK_OBJECT_STR)
        *out = bytes_at(value->via.str.ptr, value->via.str.size);
    else if (value->type == MSGPACK_OBJECT_BIN)
        *out = bytes_at(value->via.bin.ptr, value->via.bin.size);
    else
        return mismatch(self, value, "a string or a binary");
    if (out->size == 0)
        *out = bytes_of(""); /* the unpacker leaves no usable pointer for an empty one */
    return SHOAL_OK;
}

static shoal_status get_data(const decoder *self, const msgpack_object *value, bytes *out)
{
    uint64_t size;
    shoal_status status = get_unsigned(self, value, UINT64_MAX, &size);
    if (status != SHOAL_OK)
        return status;
    size_t left = self->data ? self->data->size : 0;
    if (size > left)
        return error_set(self->error, SHOAL_INVALID,
                         "expected %" PRIu64 " bytes, but the data frame has only %zu left", size,
                         left);
    *out = bytes_of("");
    if (size > 0) {
        *out = bytes_slice(*self->data, 0, size);
        *self->data = bytes_slice(*self->data, size, left - size);
    }
    return SHOAL_OK;
}

static shoal_status get_pairs(const decoder *self, const msgpack_object *value, text_pairs *out)
{
    if (value->type != MSGPACK_OBJECT_MAP)
        return mismatch(self, value, "a map");
    size_t count = value->via.map.size;
    text_pair *pairs = count ? arena_new(self->memory, count * sizeof *pairs) : NULL;
    *out = (text_pairs){pairs, count};
    for (size_t i = 0; i < count; i++) {
        shoal_status status = get_bytes(self, &value->via.map.ptr[i].key, &pairs[i].name);
        if (status != SHOAL_OK)
            return error_wrap(self->error, status, "a name");
        status = get_bytes(self, &value->via.map.ptr[i].val, &pairs[i].value);
        if (status != SHOAL_OK)
            return error_wrap(self->error, status, "%s", text_quote(pairs[i].name).text);
    }
    return SHOAL_OK;
}

static shoal_status get_list(const decoder *self, const msgpack_object *value,
                             const wire_schema *schema, void *member)
{
    if (value->type != MSGPACK_OBJECT_ARRAY)
        return mismatch(self, value, "an array");
    size_t count = value->via.array.size;
    uint8_t *items = count ? arena_new(self->memory, count * schema->size) : NULL;
    list_store(member, (any_list){items, count});
    for (size_t i = 0; i < count; i++) {
        shoal_status status =
            get_struct(self, &value->via.array.ptr[i], schema, items + i * schema->size);
        if (status != SHOAL_OK)
            return error_wrap(self->error, status, "item %zu", i);
    }
    return SHOAL_OK;
}

static shoal_status get_member(const decoder *self, const msgpack_object *value,
                               const wire_field *field, void *member)
{
    switch (field->type) {
    case WIRE_BOOL:
        if (value->type != MSGPACK_OBJECT_BOOLEAN)
            return mismatch(self, value, "true or false");
        *(bool *)member = value->via.boolean;
        return SHOAL_OK;
    case WIRE_U32: {
        uint64_t wide = 0;
        shoal_status status = get_unsigned(self, value, UINT32_MAX, &wide);
        *(uint32_t *)member = (uint32_t)wide;
        return status;
    }
    case WIRE_U64:
        return get_unsigned(self, value, UINT64_MAX, member);
    case WIRE_I64:
        return get_signed(self, value, member);
    case WIRE_OPTIONAL_INT:
        ((optional_int *)member)->present = true;
        return get_signed(self, value, &((optional_int *)member)->value);
    case WIRE_DOUBLE:
        return get_double(self, value, member);
    case WIRE_TEXT:
    case WIRE_BINARY:
        return get_bytes(self, value, member);
    case WIRE_DATA:
        return get_data(self, value, member);
    case WIRE_PAIRS:
        return get_pairs(self, value, member);
    case WIRE_STRUCT:
        return get_struct(self, value, field->schema, member);
    case WIRE_LIST:
        return get_list(self, value, field->schema, member);
    case WIRE_ANY:
        *(msgpack_object *)member = *value;
        break;
    }
    return SHOAL_OK;
}

static shoal_status get_field(const decoder *self, const msgpack_object *value,
                              const wire_field *field, void *out)
{
    if (value->type == MSGPACK_OBJECT_NIL)
        return SHOAL_OK;
    shoal_status status = get_member(self, value, field, (uint8_t *)out + field->offset);
    return status == SHOAL_OK ? status : error_wrap(self->error, status, "%s", field->name);
}

static shoal_status get_by_position(const decoder *self, const msgpack_object *value,
                                    const wire_schema *schema, void *out)
{
    if (value->type != MSGPACK_OBJECT_ARRAY)
        return mismatch(self, value, "an array");
    size_t count = MIN(value->via.array.size, schema->field_count);
    shoal_status status = SHOAL_OK;
    for (size_t i = 0; i < count && status == SHOAL_OK; i++)
        status = get_field(self, &value->via.array.ptr[i], &schema->fields[i], out);
    return status;
}

static shoal_status find_field(const decoder *self, const msgpack_object *key,
                               const wire_schema *schema, size_t *index)
{
    bytes name;
    shoal_status status = get_bytes(self, key, &name);
    if (status != SHOAL_OK)
        return error_wrap(self->error, status, "a field's name");
    for (*index = 0; *index < schema->field_count; ++*index) {
        const char *known = schema->fields[*index].name;
        if (name.size && name.data[0] == (uint8_t)known[0] && bytes_equal(name, bytes_of(known)))
            return SHOAL_OK;
    }
    return error_set(self->error, SHOAL_INVALID, "unknown field %s", text_quote(name).text);
}

static shoal_status get_by_name(const decoder *self, const msgpack_object *value,
                                const wire_schema *schema, void *out, uint64_t *present)
{
    if (value->type != MSGPACK_OBJECT_MAP)
        return mismatch(self, value, "a map");
    uint64_t seen = 0;
    for (size_t i = 0; i < value->via.map.size; i++) {
        const msgpack_object_kv *pair = &value->via.map.ptr[i];
        size_t index;
        shoal_status status = find_field(self, &pair->key, schema, &index);
        if (status != SHOAL_OK)
            return status;
        uint64_t bit = UINT64_C(1) << index;
        if (seen & bit)
            return error_set(self->error, SHOAL_INVALID, "field '%s' is given twice",
                             schema->fields[index].name);
        seen |= bit;
        if (present && pair->val.type != MSGPACK_OBJECT_NIL)
            *present |= bit;
        status = get_field(self, &pair->val, &schema->fields[index], out);
        if (status != SHOAL_OK)
            return status;
    }
    return SHOAL_OK;
}

/* `out` is already zero. */
static shoal_status get_struct(const decoder *self, const msgpack_object *value,
                               const wire_schema *schema, void *out)
{
    if (schema->bare)
        return get_member(self, value, schema->fields, (uint8_t *)out + schema->fields->offset);
    return self->named ? get_by_name(self, value, schema, out, NULL)
                       : get_by_position(self, value, schema, out);
}

shoal_status wire_get(const msgpack_object *value, bytes *data, const wire_schema *schema,
                      arena *memory, void *out, shoal_error *error)
{
    memset(out, 0, schema->size);
    return get_struct(&(decoder){data, memory, false, error}, value, schema, out);
}

shoal_status wire_get_named(const msgpack_object *value, bytes *data, const wire_schema *schema,
                            arena *memory, void *out, uint64_t *present, shoal_error *error)
{
    memset(out, 0, schema->size);
    if (present)
        *present = 0;
    return get_by_name(&(decoder){data, memory, true, error}, value, schema, out, present);
}

shoal_status wire_decode(bytes input, const wire_schema *schema, arena *memory, void *out,
                         shoal_error *error)
{
    msgpack_object value;
    shoal_status status = wire_parse(input, memory, &value, error);
    return status == SHOAL_OK ? wire_get(&value, NULL, schema, memory, out, error) : status;
}

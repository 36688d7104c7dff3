#include "src/wire/wire.h"

#include "src/base/text.h"
#include "src/wire/member.h"

#include <msgpack/pack.h>

/* buffer_append(), in a form that the compiler reduces to a store for the packer's few bytes. */
static inline int append(void *target, const char *data, size_t size)
{
    buffer *out = target;
    if (size == 0)
        return 0;
    uint8_t *end =
        out->capacity - out->size >= size ? out->data + out->size : buffer_reserve(out, size);
    memcpy(end, data, size);
    out->size += size;
    return 0;
}

#define PACKER(out) (&(msgpack_packer){(out), append})
#define INLINE_CALLEES __attribute__((flatten))

INLINE_CALLEES void wire_put_array(buffer *out, size_t count)
{
    msgpack_pack_array(PACKER(out), count);
}

void wire_put_map(buffer *out, size_t count)
{
    msgpack_pack_map(PACKER(out), count);
}

void wire_put_bool(buffer *out, bool value)
{
    if (value)
        msgpack_pack_true(PACKER(out));
    else
        msgpack_pack_false(PACKER(out));
}

INLINE_CALLEES void wire_put_number(buffer *out, uint64_t value)
{
    msgpack_pack_uint64(PACKER(out), value);
}

static void put_binary(buffer *out, bytes value)
{
    if (value.data)
        msgpack_pack_bin_with_body(PACKER(out), value.data, value.size);
    else
        msgpack_pack_nil(PACKER(out));
}

void wire_put_text(buffer *out, bytes text)
{
    if (text.data && text_is_utf8(text))
        msgpack_pack_str_with_body(PACKER(out), text.data, text.size);
    else
        put_binary(out, text);
}

void wire_put_any(buffer *out, const msgpack_object *value)
{
    msgpack_pack_object(PACKER(out), *value);
}

typedef struct {
    buffer *out;
    buffer *data;
    bool named;
} encoder;

static void put_struct(const encoder *self, const wire_schema *schema, const void *value);

static void put_pairs(buffer *out, text_pairs pairs)
{
    wire_put_map(out, pairs.count);
    for (size_t i = 0; i < pairs.count; i++) {
        wire_put_text(out, pairs.items[i].name);
        wire_put_text(out, pairs.items[i].value);
    }
}

static void put_list(const encoder *self, const wire_schema *schema, any_list list)
{
    wire_put_array(self->out, list.count);
    for (size_t i = 0; i < list.count; i++)
        put_struct(self, schema, list.items + i * schema->size);
}

static void put_optional(buffer *out, optional_int number)
{
    if (number.present)
        msgpack_pack_int64(PACKER(out), number.value);
    else
        msgpack_pack_nil(PACKER(out));
}

static void put_field(const encoder *self, const wire_field *field, const void *member)
{
    buffer *out = self->out;
    switch (field->type) {
    case WIRE_BOOL:
        wire_put_bool(out, *(const bool *)member);
        break;
    case WIRE_U32:
        wire_put_number(out, *(const uint32_t *)member);
        break;
    case WIRE_U64:
        wire_put_number(out, *(const uint64_t *)member);
        break;
    case WIRE_I64:
        msgpack_pack_int64(PACKER(out), *(const int64_t *)member);
        break;
    case WIRE_OPTIONAL_INT:
        put_optional(out, *(const optional_int *)member);
        break;
    case WIRE_DOUBLE:
        msgpack_pack_double(PACKER(out), *(const double *)member);
        break;
    case WIRE_TEXT:
        wire_put_text(out, *(const bytes *)member);
        break;
    case WIRE_BINARY:
        put_binary(out, *(const bytes *)member);
        break;
    case WIRE_DATA:
        wire_put_number(out, ((const bytes *)member)->size);
        buffer_append(self->data, *(const bytes *)member);
        break;
    case WIRE_PAIRS:
        put_pairs(out, *(const text_pairs *)member);
        break;
    case WIRE_STRUCT:
        put_struct(self, field->schema, member);
        break;
    case WIRE_LIST:
        put_list(self, field->schema, list_load(member));
        break;
    case WIRE_ANY:
        wire_put_any(out, member);
        break;
    }
}

static void put_members(const encoder *self, const wire_schema *schema, const void *value)
{
    for (size_t i = 0; i < schema->field_count; i++) {
        const wire_field *field = &schema->fields[i];
        if (self->named && !schema->bare)
            msgpack_pack_str_with_body(PACKER(self->out), field->name, strlen(field->name));
        put_field(self, field, (const uint8_t *)value + field->offset);
    }
}

static void put_struct(const encoder *self, const wire_schema *schema, const void *value)
{
    if (!schema->bare)
        (self->named ? wire_put_map : wire_put_array)(self->out, schema->field_count);
    put_members(self, schema, value);
}

void wire_put(buffer *out, buffer *data, const wire_schema *schema, const void *value)
{
    put_struct(&(encoder){out, data, false}, schema, value);
}

void wire_put_named(buffer *out, buffer *data, const wire_schema *schema, const void *value)
{
    put_struct(&(encoder){out, data, true}, schema, value);
}

void wire_put_members(buffer *out, buffer *data, const wire_schema *schema, const void *value)
{
    put_members(&(encoder){out, data, true}, schema, value);
}

/* The schemas that everybody shares, and copying by schema. */
#include "src/wire/wire.h"

#include "src/wire/member.h"

const wire_schema wire_empty = {.size = 1};

static const wire_field text_field = {.name = "item", .type = WIRE_TEXT};
const wire_schema wire_text = {sizeof(bytes), &text_field, 1, .bare = true};

static const wire_field number_field = {.name = "item", .type = WIRE_U64};
const wire_schema wire_number = {sizeof(uint64_t), &number_field, 1, .bare = true};

static const wire_field pair_fields[] = {
    WIRE_FIELD(text_pair, name, WIRE_TEXT),
    WIRE_FIELD(text_pair, value, WIRE_TEXT),
};
static const wire_schema pair_schema = WIRE_SCHEMA(text_pair, pair_fields);

static void copy_list(const wire_schema *schema, void *member, arena *memory)
{
    any_list list = list_load(member);
    uint8_t *items = list.count ? arena_new(memory, list.count * schema->size) : NULL;
    for (size_t i = 0; i < list.count; i++)
        wire_copy(schema, list.items + i * schema->size, memory, items + i * schema->size);
    list_store(member, (any_list){items, list.count});
}

void wire_copy(const wire_schema *schema, const void *value, arena *memory, void *out)
{
    if (schema->field_count == 0)
        return;
    memmove(out, value, schema->size);
    for (size_t i = 0; i < schema->field_count; i++) {
        const wire_field *field = &schema->fields[i];
        void *member = (uint8_t *)out + field->offset;
        switch (field->type) {
        case WIRE_TEXT:
        case WIRE_BINARY:
        case WIRE_DATA:
            *(bytes *)member = arena_copy(memory, *(bytes *)member);
            break;
        case WIRE_PAIRS:
            copy_list(&pair_schema, member, memory);
            break;
        case WIRE_LIST:
            copy_list(field->schema, member, memory);
            break;
        case WIRE_STRUCT:
            wire_copy(field->schema, member, memory, member);
            break;
        default:
            break;
        }
    }
}

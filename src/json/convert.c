#include "src/json/convert.h"

#include "src/base/memory.h"
#include "src/base/text.h"

#include <sodium.h>
#include <stdlib.h>

void json_set_text(json_t *object, const char *key, bytes text)
{
    if (text_is_utf8(text)) {
        const char *start = text.data ? (const char *)text.data : "";
        json_object_set_new(object, key, json_stringn(start, text.size));
        return;
    }
    size_t size = sodium_base64_encoded_len(text.size, sodium_base64_VARIANT_ORIGINAL);
    char *encoded = memory_new(size);
    char *marked_key = memory_format("%s_base64", key);
    sodium_bin2base64(encoded, size, text.data, text.size, sodium_base64_VARIANT_ORIGINAL);
    json_object_set_new(object, marked_key, json_string(encoded));
    free(marked_key);
    free(encoded);
}

char *json_safe_text(bytes text)
{
    if (text_is_utf8(text))
        return memory_text(text);
    buffer escaped = {0};
    text_escape(&escaped, text);
    buffer_append(&escaped, bytes_at("", 1));
    return (char *)escaped.data;
}

static bytes binary_of(const msgpack_object *value)
{
    return bytes_at(value->via.bin.ptr, value->via.bin.size);
}

static json_t *object_from(const msgpack_object_map *map)
{
    json_t *object = json_object();
    for (const msgpack_object_kv *pair = map->ptr; pair < map->ptr + map->size; pair++) {
        char *key = memory_text(bytes_at(pair->key.via.str.ptr, pair->key.via.str.size));
        if (pair->val.type == MSGPACK_OBJECT_BIN)
            json_set_text(object, key, binary_of(&pair->val));
        else
            json_object_set_new(object, key, json_from_msgpack(&pair->val));
        free(key);
    }
    return object;
}

static json_t *array_from(const msgpack_object_array *items)
{
    json_t *array = json_array();
    for (size_t i = 0; i < items->size; i++)
        json_array_append_new(array, json_from_msgpack(&items->ptr[i]));
    return array;
}

static json_t *string_from(bytes binary)
{
    char *text = json_safe_text(binary);
    json_t *string = json_string(text);
    free(text);
    return string;
}

json_t *json_from_msgpack(const msgpack_object *value)
{
    switch (value->type) {
    case MSGPACK_OBJECT_MAP:
        return object_from(&value->via.map);
    case MSGPACK_OBJECT_ARRAY:
        return array_from(&value->via.array);
    case MSGPACK_OBJECT_STR:
        return json_stringn(value->via.str.ptr, value->via.str.size);
    case MSGPACK_OBJECT_BIN:
        return string_from(binary_of(value));
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        return json_integer((json_int_t)MIN(value->via.u64, INT64_MAX));
    case MSGPACK_OBJECT_BOOLEAN:
        return json_boolean(value->via.boolean);
    default:
        return json_null();
    }
}

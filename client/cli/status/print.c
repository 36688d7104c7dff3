#include "client/cli/status/print.h"

#include "client/cli/output.h"
#include "client/cli/status/screen.h"
#include "client/cli/status/view.h"

#include <stdlib.h>

static json_t *json_from(const msgpack_object *value);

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
            json_object_set_new(object, key, json_from(&pair->val));
        free(key);
    }
    return object;
}

static json_t *array_from(const msgpack_object_array *items)
{
    json_t *array = json_array();
    for (size_t i = 0; i < items->size; i++)
        json_array_append_new(array, json_from(&items->ptr[i]));
    return array;
}

static json_t *string_from(bytes binary)
{
    char *text = json_safe_text(binary);
    json_t *string = json_string(text);
    free(text);
    return string;
}

/* Covers the types that health_report_schema uses. */
static json_t *json_from(const msgpack_object *value)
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
    default:
        return json_null();
    }
}

void status_print(const poller_news *news, bool json)
{
    if (json) {
        output_json(json_from(&news->map));
        return;
    }
    canvas page = screen_canvas();
    page.shape.rows = SIZE_MAX;
    view_draw_report(&page, &news->report);
    output_write(buffer_bytes(&page.text));
    canvas_free(&page);
}
